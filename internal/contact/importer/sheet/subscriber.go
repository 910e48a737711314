package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"spokesync/internal/consent/subscription"
)

// Subscriber is one person's decision.
type Subscriber struct {
	Email  string              `json:"email"`
	Status subscription.Status `json:"status" enum:"subscribed,unconfirmed,unsubscribed"`
	At     time.Time           `json:"consented_at,omitzero" required:"false"`
	Fields map[string]string   `json:"fields,omitempty"`

	Product        string    `json:"product,omitempty" doc:"In place of the page's"`
	ConsentText    string    `json:"consent_text,omitempty" doc:"In place of the page's evidence"`
	ConsentVersion string    `json:"consent_version,omitempty"`
	PageURL        string    `json:"page_url,omitempty"`
	Source         string    `json:"source,omitempty" doc:"As an export names it"`
	ConfirmedAt    time.Time `json:"confirmed_at,omitzero" required:"false"`
	IP             string    `json:"ip,omitempty" doc:"Kept only if the brand has record_ip"`
	ConfirmIP      string    `json:"confirm_ip,omitempty" doc:"The same"`
}

// Mailchimp's cleaned, pending and non-subscribed are left out: none is a decision.
var statuses = map[string]subscription.Status{
	"subscribed": subscription.Subscribed, "optedin": subscription.Subscribed, "optin": subscription.Subscribed,
	"unsubscribed": subscription.Unsubscribed, "optedout": subscription.Unsubscribed, "optout": subscription.Unsubscribed,
}

var ticks = map[string]bool{"true": true, "yes": true, "y": true, "1": true, "false": false, "no": false, "n": false, "0": false, "": false, "novalue": false}

func (r *Reader) subscriber(row record) (Subscriber, error) {
	status, date, err := r.decision(row)
	if err != nil {
		return Subscriber{}, err
	}
	c := r.columns
	s := Subscriber{
		Email: row.at(c.email), Status: status, Fields: map[string]string{}, Product: row.at(c.product), Source: row.at(c.source),
		ConsentText: row.at(c.text), ConsentVersion: row.at(c.version), PageURL: row.at(c.pageURL), IP: row.at(c.ip),
	}
	for name, i := range c.fields {
		if value := row.at(i); value != "" {
			s.Fields[name] = value
		}
	}
	if s.At, err = parseDate("consented_at", date, r.options.DateOrder, r.options.Zone); err != nil || status == subscription.Unsubscribed {
		return s, err // an opt-out's row may still have the evidence of the opt-in that it ended
	}
	s.IP, s.ConfirmIP = cmp.Or(s.IP, row.at(c.optInIP)), row.at(c.confirmIP)
	if date == row.at(c.confirmedAt) {
		s.ConfirmedAt = s.At
	}
	if confirmed := row.at(c.confirmed); confirmed != "" {
		s.ConfirmedAt, err = parseDate("confirmed_at", confirmed, r.options.DateOrder, r.options.Zone)
	}
	return s, err
}

// decision says what the person chose, and when. Any sign of an opt-out
// outweighs the status that was given for the whole file.
func (r *Reader) decision(row record) (status subscription.Status, date string, err error) {
	c := r.columns
	own, optOutAt := row.at(c.status), row.at(c.optOutAt)
	word := cmp.Or(own, r.options.Status)
	status = statuses[fold(word)]
	if c.product >= 0 && fold(word) == string(subscription.Unconfirmed) {
		status = subscription.Unconfirmed // an export's row, which subscribes nobody
	}
	if status == subscription.Unsubscribed || own == "" && optOutAt != "" {
		return subscription.Unsubscribed, cmp.Or(optOutAt, row.at(c.decidedAt)), nil
	}
	for _, i := range c.optedOut {
		if ticked, known := ticks[fold(row.at(i))]; ticked {
			// The row's other dates are those of the opt-in that this ended.
			return subscription.Unsubscribed, optOutAt, nil
		} else if !known {
			return "", "", fmt.Errorf("%s: %q must be true, false or empty", r.Header[i], row.at(i))
		}
	}
	for _, i := range c.optedOutOfType {
		if ticked, known := ticks[fold(row.at(i))]; own == "" && (ticked || !known) {
			return "", "", fmt.Errorf("%s: if that is this product, give the row the status unsubscribed; if not, delete the column", r.Header[i])
		}
	}
	invalid, known := ticks[fold(row.at(c.invalid))]
	switch {
	case !known:
		return "", "", fmt.Errorf("%s: %q must be true, false or empty", r.Header[c.invalid], row.at(c.invalid))
	case invalid:
		return "", "", errors.New("HubSpot marks the address as invalid")
	case !slices.Contains([]string{"", "novalue"}, fold(row.at(c.bounced))): // an export may write "(No value)"
		return "", "", fmt.Errorf("mail to the address has bounced for good: %s", row.at(c.bounced))
	case row.at(c.cleanedAt) != "":
		return "", "", errors.New("the address was cleaned: mail to it bounces")
	case status == "":
		return "", "", fmt.Errorf("status: %q must be subscribed or unsubscribed", word)
	}
	return status, cmp.Or(row.at(c.decidedAt), row.at(c.confirmedAt), row.at(c.optInAt)), nil
}
