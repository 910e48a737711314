// Package browser starts a headless Chromium for a test.
package browser

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"spokesync/internal/platform/platformtest/need"
)

// timeout ends a test that waits for something that never shows.
const timeout = 2 * time.Minute

// Open returns a chromedp context for a browser with an empty profile, which
// closes with the test. SPOKESYNC_BROWSER names the program, or else it is
// looked for on PATH.
func Open(t testing.TB) context.Context {
	t.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(program(t)),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		// chromedp never hears of a page that Back restores from this cache.
		chromedp.Flag("disable-back-forward-cache", true),
		// Chromium refuses to start its sandbox as root.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WSURLReadTimeout(timeout),
	)
	// The test's own context ends before the cleanups, which may still need the browser.
	ctx, stopWaiting := context.WithTimeout(context.WithoutCancel(t.Context()), timeout)
	t.Cleanup(stopWaiting)
	ctx, stopProgram := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopProgram)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx), "start the browser")
	return ctx
}

func program(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("SPOKESYNC_BROWSER"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	need.Missing(t, "Chromium")
	return ""
}
