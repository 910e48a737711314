package flow_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
)

const flowsByKind = `
flows:
  - {name: companies, source: hubspot, event_type: company.creation, steps: [{id: end, action: skip, reason: a company}]}
  - {name: deals, source: hubspot, event_type: deal.creation, steps: [{id: end, action: skip, reason: a deal}]}
  - {name: records, source: hubspot, event_type: object.creation, steps: [{id: end, action: skip, reason: any record}]}
`

func TestAGenericNotificationRunsTheFlowsOfItsKindOfRecordToo(t *testing.T) {
	options := devtest.Options{Config: flowsByKind, Webhooks: true, HubSpot: sandbox.Options{GenericWebhooks: true}}
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		_, err := w.HubSpot.AddObject("companies", nil)
		require.NoError(t, err)
		w.AwaitWebhooks()
		w.Drain()
		var ran []string
		for _, row := range w.AllRows() {
			ran = append(ran, row.Flows...)
		}
		assert.ElementsMatch(t, []string{"companies", "records"}, ran)
	})
}

func TestTheLocalSandboxNotifiesAFlowOfAGenericType(t *testing.T) {
	runWith(t, devtest.Options{Config: entities + flowOn("tell", "hubspot", "object.creation", postTo("erp")), Webhooks: true}, func(t *testing.T, w *world) {
		w.Wait(2 * time.Second)
		w.customers("A")
		w.AwaitWebhooks()
		assert.Len(t, w.got("erp"), 1)
	})
}
