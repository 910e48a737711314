package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/config"
)

func TestThePrintedWordingCanBePastedIntoABrand(t *testing.T) {
	devtest.Run(t, devtest.Options{}, func(t *testing.T, w *devtest.World) {
		term, file := terminalOn(t, w), filepath.Join(t.TempDir(), "connector.yaml")
		require.NoError(t, os.WriteFile(file, config.Example, 0o600))
		assert.Contains(t, term.succeeds("config wording --language de"), `form.button: "Anmelden"`)
		assert.Contains(t, term.fails("config wording --language pl"), "en, de, fr")
		assert.Contains(t, term.fails("config wording "+file), "garden, kitchen, garten")

		printed := term.succeeds("config wording "+file+" --brand garten") + term.succeeds("config wording "+file+" --brand garten --language fr")
		assert.Contains(t, printed, `fr.title.wochenpost: "Wochenpost"`)
		cfg, err := config.Parse([]byte(string(config.Example) + "    wording:\n      " + strings.ReplaceAll(printed, "\n", "\n      ")))
		require.NoError(t, err)
		assert.Empty(t, cfg.Check())
	})
}
