package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// ID is the number that HubSpot knows a list, subscription type, brand or app by.
type ID int64

// Brand is one site, or one family of sites, and what a person can subscribe to there.
type Brand struct {
	ID             string             `json:"id" doc:"Names the brand in keys, requests and logs, and never changes"`
	Name           string             `json:"name,omitempty" doc:"What subscribers see"`
	Enabled        *bool              `json:"enabled,omitempty" doc:"False stops new subscriptions. The default is true"`
	Hosts          []string           `json:"hosts,omitempty" doc:"The hostnames whose forms subscribe to this brand"`
	LinkHost       string             `json:"link_host,omitempty" doc:"A subdomain that points at Spokesync, for links in mail"`
	ThanksURL      string             `json:"thanks_url,omitempty" doc:"Where a plain form ends"`
	Sender         string             `json:"sender,omitempty" doc:"The From of confirmation mails. The default is no-reply@ the first host"`
	HubSpotBrandID *ID                `json:"hubspot_brand_id,omitempty" named:"brand" doc:"An id or a name. Left out on an account without Brands. The default brand is 0"`
	Fields         []string           `json:"fields,omitempty" doc:"The contact properties that a site may send"`
	Attribution    Attribution        `json:"attribution,omitzero" doc:"The contact property for each part of a first touch"`
	Language       string             `json:"language,omitempty" doc:"Of its pages and mail: en, which is the default, de, fr, es, it, nl or pt"`
	Look           Look               `json:"look,omitzero" doc:"The colour, logo and links of its pages and mail"`
	Wording        map[string]string  `json:"wording,omitempty" doc:"Its own texts, by the keys that spokesync config wording prints"`
	RecordIP       bool               `json:"record_ip,omitempty" doc:"True keeps the IP address of each sign-up and confirmation as evidence"`
	Protection     Protection         `json:"protection,omitzero" doc:"Its defence against bots"`
	Products       map[string]Product `json:"products" doc:"What a person can subscribe to, by name"`
}

// IsEnabled reports whether the brand accepts subscriptions.
func (b *Brand) IsEnabled() bool { return b.Enabled == nil || *b.Enabled }

// HasHost reports whether a lower-case hostname is among the brand's hosts, or is its link host.
func (b *Brand) HasHost(host string) bool {
	return slices.Contains(b.Hosts, host) || host != "" && b.LinkHost == host
}

// Site returns the site that a page or link on host belongs to. That is host itself if it is one of
// the brand's sites, which then proxies our routes. Otherwise it is the brand's first.
func (b *Brand) Site(host string) string {
	if len(b.Hosts) == 0 || slices.Contains(b.Hosts, host) {
		return host
	}
	return b.Hosts[0]
}

// HubSpotBrand is the brand whose opt-outs from all email apply. An account without Brands has only the default one, 0.
func (b *Brand) HubSpotBrand() ID {
	if b.HubSpotBrandID == nil {
		return 0
	}
	return *b.HubSpotBrandID
}

// ManagedProperties lists the contact properties that follow from consent and attribution.
func (b *Brand) ManagedProperties() []string {
	names := slices.Collect(maps.Values(b.Attribution.Properties()))
	if b.HubSpotBrandID != nil {
		names = append(names, BrandsProperty)
	}
	for _, product := range b.Products {
		names = slices.AppendSeq(names, maps.Keys(product.Properties))
	}
	return names
}

// From is the sender of the brand's mail, or nothing if it has neither a sender nor a host.
func (b *Brand) From() string {
	if b.Sender != "" || len(b.Hosts) == 0 {
		return b.Sender
	}
	return "no-reply@" + b.Hosts[0]
}

// Attribution names the contact property for each part of a first touch.
type Attribution struct {
	Site     string `json:"site,omitempty" doc:"Takes the site"`
	Form     string `json:"form,omitempty" doc:"Takes the form"`
	Campaign string `json:"campaign,omitempty" doc:"Takes the campaign"`
	Event    string `json:"event,omitempty" doc:"Takes the event"`
	Source   string `json:"source,omitempty" doc:"Takes utm_source"`
	Medium   string `json:"medium,omitempty" doc:"Takes utm_medium"`
	Term     string `json:"term,omitempty" doc:"Takes utm_term"`
	Content  string `json:"content,omitempty" doc:"Takes utm_content"`
	HUTK     string `json:"hutk,omitempty" doc:"Takes HubSpot's tracking cookie, hubspotutk"`
}

// Parts pairs each part of a touch with its property, which is empty if it has none.
func (a Attribution) Parts() [][2]string {
	return [][2]string{
		{"site", a.Site}, {"form", a.Form}, {"campaign", a.Campaign}, {"event", a.Event},
		{"source", a.Source}, {"medium", a.Medium}, {"term", a.Term}, {"content", a.Content}, {"hutk", a.HUTK},
	}
}

// Properties names the property of each part that has one.
func (a Attribution) Properties() map[string]string {
	properties := map[string]string{}
	for _, part := range a.Parts() {
		if part[1] != "" {
			properties[part[0]] = part[1]
		}
	}
	return properties
}

// Product is one thing to subscribe to, and what that means in HubSpot.
type Product struct {
	Title             string                     `json:"title,omitempty" doc:"What subscribers see. The default is made from its name"`
	Description       string                     `json:"description,omitempty" doc:"A line under the title"`
	SubscriptionTypes []ID                       `json:"subscription_types" named:"subscription type" doc:"The HubSpot subscription types that consent is written to, by id or name"`
	LegalBasis        string                     `json:"legal_basis,omitempty" doc:"The default is CONSENT_WITH_NOTICE"`
	DoubleOptIn       bool                       `json:"double_opt_in,omitempty" doc:"True waits until the person confirms by mail"`
	Segments          []ID                       `json:"segments,omitempty" named:"list" doc:"Manual lists whose membership follows consent, by id or name"`
	HistorySegments   []ID                       `json:"history_segments,omitempty" named:"list" doc:"Manual lists that are joined once and never left, by id or name"`
	Properties        map[string]ProductProperty `json:"properties,omitempty" doc:"Contact properties that follow consent, for dynamic segments"`
	Formerly          []string                   `json:"formerly,omitempty" doc:"Earlier names, whose subscribers carry over and which requests may still use"`
}

// Basis is the legal basis that HubSpot is told.
func (p Product) Basis() string { return cmp.Or(p.LegalBasis, "CONSENT_WITH_NOTICE") }

// ProductProperty is a contact property's value for each state of consent.
type ProductProperty struct {
	Subscribed   string `json:"subscribed" doc:"The value while subscribed"`
	Unsubscribed string `json:"unsubscribed" doc:"The value after leaving"`
}

// SaysSubscribed reports whether a value in HubSpot is the subscribed one. It ignores letter case,
// which HubSpot changes for some types of property, unless the value is exactly the unsubscribed
// one.
func (p ProductProperty) SaysSubscribed(held string) bool {
	return held != "" && held != p.Unsubscribed && strings.EqualFold(held, p.Subscribed)
}

const brandFlowPrefix = "subscriptions."

// BrandFlow is the name that a brand goes by among flows.
func BrandFlow(brandID string) string { return brandFlowPrefix + brandID }

// BrandOfFlow is the inverse of BrandFlow.
func BrandOfFlow(flow string) (brandID string, ok bool) {
	return strings.CutPrefix(flow, brandFlowPrefix)
}

// IsBrandFlow reports whether a flow's name is that of a brand.
func IsBrandFlow(flow string) bool { return strings.HasPrefix(flow, brandFlowPrefix) }
