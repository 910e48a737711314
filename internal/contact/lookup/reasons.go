package lookup

import (
	"fmt"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/event"
)

// Reason is one thing that keeps mail from a person. Without a brand it holds for all.
type Reason struct {
	Code    string `json:"code" enum:"opted_out,held,unconfirmed,not_subscribed,not_synced,sync_failed,deleted_in_hubspot,not_marketing_contact,hubspot_unchecked,bounced,invalid_address,quarantined,unconfirmed_in_hubspot"`
	Brand   string `json:"brand,omitempty"`
	Product string `json:"product,omitempty"`
	Message string `json:"message"`
}

var (
	deleted   = Reason{Code: "deleted_in_hubspot", Message: "The contact was deleted in HubSpot. Only a new sign-up brings it back."}
	unchecked = Reason{Code: "hubspot_unchecked", Message: "HubSpot did not answer just now, so bounces and the marketing status are as it last showed them."}

	places = map[string]string{
		string(consent.HubSpot):         "in HubSpot",
		string(consent.Server):          "through a site's server",
		string(consent.Person):          "through a link in a mail",
		string(consent.Import):          "according to an import",
		subscription.SourceOtherAddress: "under another of their addresses",
	}
)

func (p *Person) reasons(k *contact.Known) []Reason {
	reasons := []Reason{}
	if p.Synced.Deleted {
		reasons = append(reasons, deleted)
	}
	for _, held := range p.Held {
		reason := Reason{Code: "held", Brand: held.Brand, Message: "Signed up during a surge, and that sign-up is held."}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	for _, brand := range p.Desired.Brands {
		for _, product := range brand.Products {
			add := func(code, format string, args ...any) {
				reasons = append(reasons, Reason{Code: code, Brand: brand.Brand, Product: product.Product, Message: fmt.Sprintf(format, args...)})
			}
			failure := p.failure(brand.Brand)
			unsynced := product.Status != "" && !p.Synced.Deleted && !landed(k, product.product)
			switch {
			case !brand.OptedOutOfAllAt.IsZero():
				add("opted_out", "Opted out of all email in HubSpot%s. Only an opt-in that they confirm by mail lifts that.", on(brand.OptedOutOfAllAt))
			case product.Status == consent.Unsubscribed:
				add("opted_out", "Opted out %s%s.", places[product.Source], on(product.DecidedAt))
			case product.Reason == consent.HeldBack:
				add("opted_out", "Signed up in a browser, after leaving a subscription type that this shares. Only confirming by mail lifts that.")
			case product.Status == "" && !product.Unconfirmed && !k.IsMember(brand.Brand):
				add("not_subscribed", "Has not subscribed to this.")
			case product.Status == consent.Subscribed && lacksType(k, product.product):
				add("opted_out", "Opted out of a subscription type that the config has since given this product. The product stands, and that type stays out.")
			case unsynced && failure != nil:
				add("sync_failed", "The subscription did not reach HubSpot (%s): %s", failure.ErrorCode, failure.ErrorDetail)
			case unsynced && product.Source != string(consent.HubSpot): // a decision made in HubSpot is there already
				add("not_synced", "The subscription has not reached HubSpot yet.")
			}
			if product.Unconfirmed {
				add("unconfirmed", "Signed up, but has not confirmed by mail.")
			}
		}
	}
	return reasons
}

func obstacleReasons(o subscription.Obstacles) []Reason {
	var reasons []Reason
	add := func(stands bool, code, message string) {
		if stands {
			reasons = append(reasons, Reason{Code: code, Message: message})
		}
	}
	add(o.Bounce != "", "bounced", "Mail to this address has bounced for good ("+o.Bounce+"), so HubSpot sends it no more. Their consent stands.")
	add(o.InvalidAddress, "invalid_address", "HubSpot has found this address to be invalid, and sends it no mail. Their consent stands.")
	add(o.Quarantined, "quarantined", "HubSpot has quarantined this address, and sends it no mail. Only HubSpot can release it.")
	add(o.NonMarketing, "not_marketing_contact", "HubSpot holds this person as a non-marketing contact, and sends them no marketing email. Only a workflow or a setting in HubSpot changes that.")
	add(o.Unconfirmed, "unconfirmed_in_hubspot", "HubSpot's own double opt-in waits for this person to confirm. A confirmation with Spokesync does not count there.")
	return reasons
}

func on(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(" on 2 January 2006 at 15:04 UTC")
}

func lacksType(k *contact.Known, product *catalog.Product) bool {
	return slices.ContainsFunc(product.SubscriptionTypes, func(id config.ID) bool { return k.Type(id).Choice == consent.Unsubscribed })
}

// landed reports whether HubSpot is known to hold all that a subscription means.
func landed(k *contact.Known, product *catalog.Product) bool {
	mapped, types := k.MappingOf(product), k.Mirror.Ledger(k.Email).Types
	return k.Synced() && mapped != nil &&
		!slices.ContainsFunc(mapped.SubscriptionTypes, func(id config.ID) bool { return types[id].Status != consent.Subscribed }) &&
		!slices.ContainsFunc(mapped.Segments, func(id config.ID) bool { return !k.Mirror.Lists[id] })
}

// failure is the row of a brand's last submission, if that is dead.
func (p *Person) failure(brand string) *HistoryRow {
	i := slices.IndexFunc(p.History, func(entry HistoryEntry) bool { return entry.Brand == brand })
	if i < 0 || p.History[i].State != event.Dead || len(p.History[i].Rows) == 0 {
		return nil
	}
	return &p.History[i].Rows[0]
}
