package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConfigTestShowsDifferencesAndFails(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "cases.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
cases:
  - {name: right, events: [&paid {source: shop, event_type: paid, external_id: 7, data: {total: 5}}], expect: {counts: {order: 1}}}
  - {name: wrong, events: [*paid], expect: {records: [{record: order/7, properties: {amount: 6}}]}}
`), 0o600))
	term := newTerminal(t)
	term.env = nil
	term.stdin = `
entities: [{name: order, object_type: deals, identity: {property: order_no, value: event.external_id}, fields: {amount: data.total}}]
flows: [{name: orders, source: shop, event_type: paid, steps: [{id: save, action: upsert, entity: order}]}]`

	code, stdout, stderr := term.execute("config test - " + dir)
	assert.Equal(t, 1, code)
	assert.Equal(t, "ok    right\nFAIL  wrong ("+path+`)
      records[order/7].amount
        expected: "6"
        got:      "5"
1 passed, 1 failed.
`, stdout)
	assert.Equal(t, "Error: 1 of 2 cases failed\n", stderr)

	code, stdout, _ = term.execute("config test - --json " + path)
	assert.Equal(t, 1, code)
	assert.Equal(t, `"5"`, decode[testReport](t, stdout).Cases[1].Differences[0].Got)

	assert.Contains(t, term.fails("config test - "+t.TempDir()), "has no .yaml, .yml or .json file")
}
