package browser

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"spokesync/internal/platform/platformtest/need"
)

const runAxe = `;axe.run().then(({violations}) => violations
	.filter(({impact}) => impact == "serious" || impact == "critical")
	.flatMap(({id, nodes}) => nodes.map(({html}) => id + ": " + html)))`

// SeriousFaults runs axe-core on the open page, and lists its serious and critical faults of
// accessibility. SPOKESYNC_AXE names the file axe.min.js.
func SeriousFaults(tab context.Context, t testing.TB) []string {
	t.Helper()
	path := os.Getenv("SPOKESYNC_AXE")
	if path == "" {
		need.Missing(t, "axe-core")
	}
	axe, err := os.ReadFile(path)
	require.NoError(t, err)
	faults, err := chromedp.Run(tab, chromedp.Evaluate[[]string](string(axe)+runAxe, chromedp.EvalAwaitPromise))
	require.NoError(t, err)
	return faults
}
