package sources

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"spokesync/internal/config"
)

// sender is all that is particular to one kind of source.
type sender struct {
	scheme scheme
	// read finds the facts of a delivery, and describe writes those that travel in headers.
	read     func(http.Header, document) facts
	describe func(http.Header, Delivery)
	// sharesDeliveryIDs is set if different events can have one delivery id.
	sharesDeliveryIDs bool
}

// facts are what a sender says of a delivery. Any of them may be missing.
type facts struct {
	ping                  bool
	eventType, deliveryID string
	occurredAt            time.Time
	// idPaths are the places in the body at which the record's id may be, the best first.
	idPaths []string
}

const (
	shopifyTopic, shopifyID, shopifyTime = "X-Shopify-Topic", "X-Shopify-Webhook-Id", "X-Shopify-Triggered-At"
	wooCommerceTopic, wooCommerceID      = "X-WC-Webhook-Topic", "X-WC-Webhook-Delivery-ID"
	gitHubEvent, gitHubID                = "X-GitHub-Event", "X-GitHub-Delivery"
)

var senders = map[config.SourceKind]sender{
	config.Shopify: {
		scheme: bodyScheme{header: "X-Shopify-Hmac-SHA256", encode: base64.StdEncoding.EncodeToString},
		read: func(h http.Header, _ document) facts {
			return facts{eventType: h.Get(shopifyTopic), deliveryID: h.Get(shopifyID), occurredAt: parseTime(h.Get(shopifyTime)), idPaths: []string{"id"}}
		},
		describe: func(h http.Header, d Delivery) {
			h.Set(shopifyTopic, d.Type)
			h.Set(shopifyID, d.ID)
			h.Set(shopifyTime, d.At.UTC().Format(time.RFC3339Nano))
		},
	},
	config.Stripe: {
		scheme: stripeScheme{},
		read: func(_ http.Header, body document) facts {
			return facts{
				eventType: body.text("type"), deliveryID: body.text("id"), occurredAt: parseTime(body.text("created")),
				idPaths: []string{"data.object.id", "related_object.id"}, // the second is a thin event's
			}
		},
		describe: func(http.Header, Delivery) {},
	},
	config.WooCommerce: {
		scheme: bodyScheme{header: "X-WC-Webhook-Signature", encode: base64.StdEncoding.EncodeToString, key: wordPressEntities.Replace},
		read: func(h http.Header, _ document) facts {
			return facts{eventType: h.Get(wooCommerceTopic), deliveryID: h.Get(wooCommerceID), idPaths: []string{"id"}}
		},
		describe: func(h http.Header, d Delivery) {
			h.Set(wooCommerceTopic, d.Type)
			h.Set(wooCommerceID, d.ID)
		},
		sharesDeliveryIDs: true, // an id depends only on the webhook and the second
	},
	config.GitHub: {
		scheme: bodyScheme{header: "X-Hub-Signature-256", encode: func(sum []byte) string { return "sha256=" + hex.EncodeToString(sum) }},
		read:   readGitHub,
		describe: func(h http.Header, d Delivery) {
			name, _, _ := strings.Cut(d.Type, ".")
			h.Set(gitHubEvent, name)
			h.Set(gitHubID, d.ID)
		},
	},
	config.Standard: {
		scheme: standardScheme{},
		read: func(h http.Header, body document) facts {
			return facts{
				eventType: body.text("type"), deliveryID: h.Get(standardwebhooks.HeaderWebhookID), occurredAt: parseTime(body.text("timestamp")),
				idPaths: []string{"data.id", "id"},
			}
		},
		describe: func(h http.Header, d Delivery) { h.Set(standardwebhooks.HeaderWebhookID, d.ID) },
	},
}

func senderOf(kind config.SourceKind) (sender, error) {
	s, ok := senders[kind]
	if !ok {
		return s, fmt.Errorf("%q is no kind of source", kind)
	}
	return s, nil
}

// wordPressEntities undoes the escaping with which WordPress stores a secret, as WooCommerce does before
// it signs. html.UnescapeString would decode too much: a generated secret can hold "&not" by chance.
var wordPressEntities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">", "&quot;", `"`, "&#039;", "'", "&#39;", "'")

// gitHubSubjects names the field that holds an event's object, where that is not the event's own name.
var gitHubSubjects = map[string]string{
	"issues":                      "issue",
	"issue_comment":               "comment",
	"commit_comment":              "comment",
	"discussion_comment":          "comment",
	"pull_request_review":         "review",
	"pull_request_review_comment": "comment",
	"fork":                        "forkee",
}

func readGitHub(h http.Header, body document) facts {
	name := h.Get(gitHubEvent)
	said := facts{
		ping: name == "ping", eventType: name, deliveryID: h.Get(gitHubID),
		// A push or a star has no object of its own, and is about its repository.
		idPaths: []string{cmp.Or(gitHubSubjects[name], name) + ".id", "repository.id"},
	}
	if action := body.text("action"); name != "" && action != "" {
		said.eventType += "." + action
	}
	return said
}
