package lookup

import (
	"context"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/contact/projection"
	"spokesync/internal/hubspot"
)

// live is what the person's record in HubSpot shows now. If HubSpot does not answer, what was last seen stands in.
type live struct {
	unchecked, deleted, noAddress bool
	obstacles                     subscription.Obstacles
	// marketing is nil if HubSpot did not say.
	marketing *bool
	// primary is the address that HubSpot mails, if that is not the person's own. primaryOwner is the contact that has it, if any.
	primary      string
	primaryOwner *contact.Known
}

func (s *Service) readLive(ctx context.Context, book contact.Book, f *findings) error {
	if f.deleted = f.Mirror.Deleted; !f.Synced() {
		return nil
	}
	// A timer cancels the read. With a deadline this short, the client would not start the call at all.
	brief, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(liveTimeout, cancel).Stop()
	properties := append([]string{config.EmailProperty}, projection.ObstacleProperties...)
	r := s.Accounts.Client(book.Connector, book.Config).Read(brief, hubspot.Contacts, "", []string{f.Mirror.Record}, properties)[0]
	if r.Fault != nil {
		f.unchecked, f.obstacles = true, f.Mirror.Obstacles
		return nil
	}
	f.deleted, f.obstacles = r.Value.ID == "", projection.ObstaclesOf(r.Value)
	if r.Value.Properties[hubspot.MarketingProperty] != "" {
		f.marketing = new(r.Value.IsTrue(hubspot.MarketingProperty))
	}
	f.noAddress = !f.deleted && r.Value.Properties[config.EmailProperty] == ""
	primary, _ := subscription.ParseAddress(r.Value.Properties[config.EmailProperty]) // a record may have none
	if primary == "" || subscription.SameAddress(primary, f.Email) {
		return nil
	}
	owner, err := book.Owner(ctx, primary)
	if f.primary = primary; owner != nil {
		f.primaryOwner, err = book.KnownOne(ctx, owner.Key)
	}
	return err
}
