package importer

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact/importer/sheet"
)

// request makes a checked request of a row, with the page's product and evidence where it has none of its own.
func (p *page) request(rows FilePage, entry sheet.Subscriber) (subscription.Request, error) {
	email, err := subscription.ParseAddress(entry.Email)
	if err != nil {
		return subscription.Request{}, fmt.Errorf("email: %w", err)
	}
	product, choice := cmp.Or(entry.Product, rows.Product), consent.Subscribed
	if product == "" {
		return subscription.Request{}, errors.New("product: is empty")
	}
	if entry.Status == subscription.Unsubscribed {
		choice = consent.Unsubscribed
	}
	r := subscription.Request{
		Email: email, Choices: map[string]consent.Choice{product: choice}, Properties: entry.Fields,
		Unconfirmed: entry.Status == subscription.Unconfirmed,
	}
	// A fault in its evidence must not cost a person their opt-out.
	if r.Evidence, err = p.evidence(rows, entry); err != nil && choice == consent.Subscribed {
		return r, err
	}
	err = r.Check(p.brand, consent.Import, time.Now())
	return r, err
}

// evidence reads a row's evidence. With an error it returns all of it that is sound.
func (p *page) evidence(rows FilePage, entry sheet.Subscriber) (subscription.Evidence, error) {
	e := subscription.Evidence{
		Text: entry.ConsentText, Version: entry.ConsentVersion, PageURL: entry.PageURL, At: entry.At.UTC(), ConfirmedAt: entry.ConfirmedAt.UTC(),
	}
	var faults []error
	if source := strings.ToLower(entry.Source); slices.Contains(subscription.Origins, source) {
		e.Origin = source
	} else if source != "" {
		faults = append(faults, fmt.Errorf("source: must be empty, or one of %s", strings.Join(subscription.Origins, ", ")))
	}
	// An export's row of a decision that had no words must not be given any.
	hadNoWords := e.HadNoWords() || e.Origin != "" && entry.Status == subscription.Unsubscribed
	if e.Text == "" && !hadNoWords {
		if e.Text = rows.Evidence; e.Text == "" {
			faults = append(faults, errors.New("consent_text: is empty: fill it in, or give --evidence"))
		}
	}
	if entry.At.After(time.Now()) {
		e.At, faults = time.Time{}, append(faults, errors.New("consented_at: is in the future: check --timezone and --date-order"))
	}
	if entry.ConfirmedAt.After(time.Now()) {
		e.ConfirmedAt, faults = time.Time{}, append(faults, errors.New("confirmed_at: is in the future: check --timezone and --date-order"))
	}
	if p.brand.RecordIP {
		var signUpErr, confirmErr error
		e.IP, signUpErr = parseIP(entry.IP)
		e.ConfirmIP, confirmErr = parseIP(entry.ConfirmIP)
		faults = append(faults, signUpErr, confirmErr)
	}
	return e, cmp.Or(faults...)
}

// parseIP gives no address for an empty cell.
func parseIP(cell string) (ip netip.Addr, _ error) {
	if ip.UnmarshalText([]byte(cell)) != nil {
		return netip.Addr{}, fmt.Errorf("ip: %.50q is no IP address", cell)
	}
	return ip.Unmap(), nil
}
