package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
)

func TestALoadIsCountedRunAndListed(t *testing.T) {
	const config = `
entities:
  - {name: company, object_type: companies, identity: {property: hs_object_id, value: event.external_id}, fields: {name: data.properties.domain}}
flows:
  - {name: rename, source: hubspot, event_type: company.loaded, steps: [{id: save, action: update, entity: company}]}
`
	devtest.Run(t, devtest.Options{Config: devtest.Brands(1) + config}, func(t *testing.T, w *devtest.World) {
		id, err := w.HubSpot.AddObject("companies", map[string]string{"domain": "acme.example"})
		require.NoError(t, err)
		term := terminalOn(t, w)
		assert.Contains(t, term.fails("load companies"), `The nearest is "company"`)
		assert.Contains(t, term.succeeds("load company --dry-run"), "1 would be loaded")
		assert.Contains(t, term.succeeds("load company --properties domain"), "completed: 1 of 1 loaded.\nOf their events, 1 succeeded.")
		assert.Regexp(t, `load company +default +completed +1 `, term.succeeds("replay jobs"))
		company, _ := w.HubSpot.Object("companies", "hs_object_id", id)
		assert.Equal(t, "acme.example", company.Properties["name"])
	})
}
