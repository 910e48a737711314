package pages

import (
	"errors"

	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/store"
	"spokesync/internal/web/view"
)

// This file is the preference page of someone whom we have erased and whom HubSpot may still mail.
// We cannot show their choices, but an opt-out is never refused (law 3 in docs/consent.md).

// erasure reads what is left of the link's person, and the key of whoever has their address now,
// if anyone. If we know of nothing that could mail them, it returns store.ErrNotFound.
func (v *visit) erasure() (erasure *store.Erasure, returned string, err error) {
	if erasure, err = v.Store.Erasure(v.r.Context(), v.Token.Connector, v.ContactKey); err != nil {
		return nil, "", err
	}
	if returned, err = v.Returned(v.r.Context(), erasure); err != nil {
		return nil, "", err
	}
	keptInHubSpot := erasure.Record != "" && !erasure.InHubSpot
	mailable := returned != "" || keptInHubSpot || len(erasure.Abandoned) > 0
	if !mailable || v.catalog.Brand(v.Brand) == nil {
		return nil, "", store.ErrNotFound
	}
	return erasure, returned, nil
}

func (v *visit) optOutErased(p press) error {
	erasure, _, err := v.erasure()
	if err != nil {
		return err
	}
	request := subscription.Request{Choices: map[string]consent.Choice{}}
	for _, product := range v.catalog.Brand(v.Brand).All {
		if p.leaves(product) {
			request.Choices[product.Name] = consent.Unsubscribed
		}
	}
	if len(request.Choices) == 0 {
		return nil
	}
	return v.OptOutErased(v.r.Context(), erasure, v.Brand, request)
}

func (v *visit) preferencesOfErased(p press) (view.Preferences, error) {
	_, returned, err := v.erasure()
	if err != nil || p.button != leave && p.button != leaveAll {
		return view.Preferences{}, err
	}
	// The opt-out holds unless the person has come back, and has subscribed again since.
	person, err := v.Profile(v.r.Context(), returned)
	if errors.Is(err, store.ErrNotFound) {
		person, err = subscription.NewProfile(new(subscription.Contact), v.catalog, nil), nil
	}
	if err != nil {
		return view.Preferences{}, err
	}
	return view.Preferences{Note: v.noteOn(p, person)}, nil
}
