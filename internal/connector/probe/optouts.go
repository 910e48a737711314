package probe

import (
	"context"
	"net/http"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/hubspot"
	"spokesync/internal/retry"
)

// The checks of opt-outs: from all email, and as a contact's properties show them.

func (t *trial) optOutOfAll(ctx context.Context, tag string, brand *int64) {
	t.must(t.call(ctx, hubspot.RawRequest{
		Method: http.MethodPost, Routes: hubspot.PreferenceRoutes, Path: []string{"statuses", t.address(tag), "unsubscribe-all"}, Query: emailQuery(brand),
	}), "opt out of all email")
}

func isOutOfAll(p hubspot.Preferences) bool {
	return !p.AccountOptOut.IsZero() || !p.BrandOptOut.IsZero()
}

func (t *trial) optOutOfAllSetsTypes(ctx context.Context) bool {
	t.begin(ctx, tagBrand, hubspot.Subscribed)
	t.optOutOfAll(ctx, tagBrand, t.types.brandParameter(t.types.first.Brand))
	return t.firstStatus(ctx, tagBrand).State == hubspot.Unsubscribed
}

func (t *trial) optInLiftsOptOutOfAll(ctx context.Context) bool {
	t.begin(ctx, tagBrand, hubspot.Unsubscribed)
	t.optOutOfAll(ctx, tagBrand, t.types.brandParameter(t.types.first.Brand))
	return t.write(ctx, tagBrand, hubspot.Subscribed).isWhole() && !isOutOfAll(t.statuses(ctx, tagBrand, t.types.first.Brand))
}

func (t *trial) optOutOfAllWithoutBrand(ctx context.Context) bool {
	t.need(t.types.otherBrand() != 0, needsBrands)
	t.optOutOfAll(ctx, tagAccount, nil)
	return isOutOfAll(t.statuses(ctx, tagAccount, t.types.otherBrand()))
}

// optOutOnRecord makes a contact and opts it out of the first type. It returns the
// record before and after, and whether the opt-out has shown in its properties.
func (t *trial) optOutOnRecord(ctx context.Context) (before, after hubspot.Object, shown bool) {
	property := hubspot.TypeOptOutProperty(t.types.first.ID)
	t.need(t.types.first.ID != 0, needsType)
	if _, exists := t.schema(ctx)[property]; !exists {
		return before, after, false
	}
	t.removeContacts(ctx)
	t.resetStatuses(ctx, tagA, t.types.first.Brand)
	id := t.create(ctx, tagA, nil)
	t.pause(ctx) // so that the date of a change differs from that of the creation
	before = t.read(ctx, id, property)
	t.must(t.write(ctx, tagA, hubspot.Unsubscribed), "write a status")
	shown = t.eventually(ctx, func() bool {
		after = t.read(ctx, id, property)
		return after.IsTrue(property)
	})
	return before, after, shown
}

const needsOptOutProperties = "The contact's properties did not show the opt-out: see opt_out_properties."

func (t *trial) optOutProperties(ctx context.Context) bool {
	_, _, shown := t.optOutOnRecord(ctx)
	return shown
}

func (t *trial) optOutMovesDate(ctx context.Context) bool {
	before, after, shown := t.optOutOnRecord(ctx)
	t.need(shown, needsOptOutProperties)
	return after.UpdatedAt.After(before.UpdatedAt)
}

func (t *trial) optOutSearchable(ctx context.Context) bool {
	_, record, shown := t.optOutOnRecord(ctx)
	t.need(shown, needsOptOutProperties)
	search := hubspot.Search{
		Always:     []hubspot.Filter{hubspot.Equal(config.RecordIDProperty, record.ID)},
		AnyOf:      []hubspot.Filter{hubspot.Ticked(hubspot.TypeOptOutProperty(t.types.first.ID))},
		Properties: []string{config.RecordIDProperty},
	}
	refused := false
	ended := t.err == nil && t.eventually(ctx, func() bool {
		page, err := t.client.Search(ctx, hubspot.Contacts, search)
		fault := retry.FaultOf(err)
		refused = fault != nil && fault.Call.Status == http.StatusBadRequest
		if !refused {
			t.keep(fault)
		}
		return refused || slices.ContainsFunc(page.Records, func(found hubspot.Object) bool { return found.ID == record.ID })
	})
	t.need(ended, "HubSpot took the filter, but its search did not find the contact within seconds. It may only be slow.")
	return !refused
}
