package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	webhookBatch    = 100
	webhookTimeout  = 5 * time.Second
	webhookPatience = 24 * time.Hour
)

type webhookTarget struct {
	url, secret string
	transport   http.RoundTripper
}

type notification struct {
	EventID          int64  `json:"eventId"`
	SubscriptionID   uint32 `json:"subscriptionId"`
	PortalID         int64  `json:"portalId"`
	AppID            int64  `json:"appId"`
	OccurredAt       int64  `json:"occurredAt"`
	SubscriptionType string `json:"subscriptionType"`
	AttemptNumber    int    `json:"attemptNumber"`
	ObjectTypeID     string `json:"objectTypeId,omitempty"`
	ObjectID         int64  `json:"objectId,omitempty"`
	ChangeSource     actor  `json:"changeSource"`
	SourceID         string `json:"sourceId,omitempty"`
	ChangeFlag       string `json:"changeFlag,omitempty"`

	PropertyName  string  `json:"propertyName,omitempty"`
	PropertyValue *string `json:"propertyValue,omitempty"`

	PrimaryObjectID int64   `json:"primaryObjectId,omitempty"`
	MergedObjectIDs []int64 `json:"mergedObjectIds,omitempty"`
	NewObjectID     int64   `json:"newObjectId,omitempty"`
	PropertiesMoved int     `json:"numberOfPropertiesMoved,omitempty"`

	AssociationType    string `json:"associationType,omitempty"`
	FromObjectID       int64  `json:"fromObjectId,omitempty"`
	ToObjectID         int64  `json:"toObjectId,omitempty"`
	AssociationRemoved *bool  `json:"associationRemoved,omitempty"`
	IsPrimary          *bool  `json:"isPrimaryAssociation,omitempty"`
}

// SendGenericWebhooks turns on Options.GenericWebhooks.
func (s *Sandbox) SendGenericWebhooks() {
	s.lock()
	defer s.unlock()
	s.opts.GenericWebhooks = true
}

// SetWebhook makes changes from now on queue notifications for DeliverWebhooks.
// A nil transport is http.DefaultTransport; an empty target stops the queueing.
func (s *Sandbox) SetWebhook(target, clientSecret string, transport http.RoundTripper) {
	s.lock()
	defer s.unlock()
	s.webhook = webhookTarget{target, clientSecret, cmp.Or(transport, http.DefaultTransport)}
}

// WebhookTopic is something that a webhook could tell of.
type WebhookTopic struct {
	Type, Property string
	ByAPI          bool
}

// Watch stands for the app's webhook subscriptions: only the changes that
// watches picks are notified. It runs under the sandbox's lock.
func (s *Sandbox) Watch(watches func(WebhookTopic) bool) {
	s.lock()
	defer s.unlock()
	s.watches = watches
}

// PendingWebhooks returns how many notifications await delivery.
func (s *Sandbox) PendingWebhooks() int {
	s.lock()
	defer s.unlock()
	return len(s.notifications.rows)
}

func (s *Sandbox) notify(r *record, kind string, by actor, n notification) {
	if s.webhook.url == "" {
		return
	}
	t := r.objectType()
	n.SubscriptionType = t.singular + "." + kind
	if s.watches != nil && !s.watches(WebhookTopic{Type: n.SubscriptionType, Property: n.PropertyName, ByAPI: by == byAPI}) {
		return
	}
	// A privacy deletion has no generic type.
	if t.singular == anyObject || s.opts.GenericWebhooks && kind != "privacyDeletion" {
		n.SubscriptionType, n.ObjectTypeID = anyObject+"."+kind, t.id
	}
	n.EventID, n.PortalID, n.AppID, n.OccurredAt = s.next("notifications"), s.opts.PortalID, s.opts.AppID, s.now.UnixMilli()
	n.SubscriptionID = crc32.ChecksumIEEE([]byte(n.SubscriptionType + n.PropertyName))
	n.ChangeSource, n.SourceID = by, s.sourceID(by)
	if n.FromObjectID == 0 {
		n.ObjectID = r.ID
	}
	s.notifications.put(n.EventID, n)
}

func (s *Sandbox) notifyProperty(r *record, name, value string, by actor) {
	if s.opts.WatchedProperties == nil || slices.Contains(s.opts.WatchedProperties, name) {
		s.notify(r, "propertyChange", by, notification{PropertyName: name, PropertyValue: &value})
	}
}

// DeliverWebhooks posts the queued notifications. It stops at the first request
// that is refused or takes over 5 s; what is left waits for the next call, for
// up to 24 hours.
func (s *Sandbox) DeliverWebhooks(ctx context.Context) error {
	target, pending := s.pendingNotifications()
	for batch := range slices.Chunk(pending, webhookBatch) {
		err := target.post(ctx, encode(batch))
		s.settle(batch, err == nil)
		if err != nil {
			return fmt.Errorf("deliver webhooks: %w", err)
		}
	}
	return nil
}

func (s *Sandbox) pendingNotifications() (webhookTarget, []notification) {
	s.lock()
	defer s.unlock()
	if s.webhook.url == "" {
		return s.webhook, nil
	}
	var pending []notification
	for _, id := range slices.Sorted(maps.Keys(s.notifications.rows)) {
		pending = append(pending, s.notifications.rows[id])
		if s.opts.DuplicateWebhooks && s.random.IntN(4) == 0 {
			pending = append(pending, s.notifications.rows[id])
		}
	}
	if s.opts.ShuffleWebhooks {
		shuffle(s.random, pending)
	}
	return s.webhook, pending
}

func (s *Sandbox) settle(batch []notification, delivered bool) {
	s.lock()
	defer s.unlock()
	for _, n := range batch {
		if delivered || s.now.Sub(time.UnixMilli(n.OccurredAt)) > webhookPatience {
			s.notifications.remove(n.EventID)
		} else if s.notifications.has(n.EventID) {
			n.AttemptNumber++
			s.notifications.put(n.EventID, n)
		}
	}
}

// signedURL undoes the escapes that HubSpot undoes before it signs.
var signedURL = strings.NewReplacer(
	"%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$",
	"%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%3B", ";",
)

func (t webhookTarget) post(ctx context.Context, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	timestamp := formatID(time.Now().UnixMilli())
	mac := hmac.New(sha256.New, []byte(t.secret))
	mac.Write([]byte(http.MethodPost + signedURL.Replace(t.url) + string(body) + timestamp))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-HubSpot-Request-Timestamp", timestamp)
	req.Header.Set("X-HubSpot-Signature-v3", base64.StdEncoding.EncodeToString(mac.Sum(nil)))

	resp, err := t.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("the target answered %d", resp.StatusCode)
	}
	return errors.Join(err, resp.Body.Close())
}
