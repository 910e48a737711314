package cases

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
)

// eventKind is the way by which an event comes in.
type eventKind string

const (
	apiEvent     eventKind = "an event of the Event API"
	webhookEvent eventKind = "a source's webhook"
	notification eventKind = "a notification from HubSpot"
	load         eventKind = "a load"
	edit         eventKind = "an edit in HubSpot"
	subscription eventKind = "a subscription"
)

func (e *Event) kind(cfg *config.Config) eventKind {
	_, configured := cfg.Source(e.Source)
	switch {
	case e.Edit != "":
		return edit
	case e.Subscription != nil:
		return subscription
	case configured:
		return webhookEvent
	case (&config.Flow{Source: e.Source, EventType: e.EventType}).TakesLoads():
		return load
	case e.Source == event.SourceHubSpot:
		return notification
	}
	return apiEvent
}

// eventFields lists the fields that each kind of event needs, and those that it also takes.
var eventFields = map[eventKind]struct{ needs, takes []string }{
	apiEvent:     {[]string{"source", "event_type", "external_id"}, []string{"occurred_at", "delivery_id", "data", "file"}},
	webhookEvent: {[]string{"source"}, []string{"event_type", "occurred_at", "delivery_id", "data", "file"}},
	notification: {[]string{"source", "event_type"}, []string{"record", "occurred_at", "data", "file"}},
	load:         {[]string{"source", "event_type"}, nil},
	edit:         {[]string{"edit", "properties"}, nil},
	subscription: {[]string{"subscription"}, nil},
}

// checker finds what is wrong with cases before any is run. A mistyped name must not pass for a
// record or a row that is rightly absent.
type checker struct {
	config *config.Config
	faults problem.Fields
}

func (k checker) require(holds bool, path, fault string) {
	if !holds {
		k.faults.Add(path, fault)
	}
}

func (k checker) oneOf(path, name, what string, known []string) {
	if len(known) == 0 {
		k.faults.Add(path, "the config has no "+what)
	} else if !slices.Contains(known, name) {
		k.faults.Add(path, fmt.Sprintf("%.100q is no %s; the nearest is %q", name, what, config.Nearest(name, known)))
	}
}

func (k checker) entity(path, name string) {
	k.oneOf(path, name, "entity", slicex.Map(k.config.Entities, func(e config.Entity) string { return e.Name }))
}

func (k checker) record(path string, name RecordName) {
	if entity, identity := name.split(); identity == "" {
		k.faults.Add(path, "must be an entity and an identity, such as order/1001")
	} else {
		k.entity(path, entity)
	}
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func (k checker) check(path string, c *Case) {
	k.require(strings.TrimSpace(c.Name) != "", path+".name", "is required")
	k.account(path+".hubspot", c.HubSpot)
	k.require(len(c.Events) > 0, path+".events", "needs at least one event")
	for i := range c.Events {
		k.event(item(path+".events", i), &c.Events[i])
	}
	for i, a := range c.Answers {
		at := item(path+".answers", i)
		k.require(a.Status == 0 || a.Status >= http.StatusOK && a.Status < 600, at+".status", "must be from 200 to 599")
		k.require(a.Times >= 0, at+".times", "must not be negative")
	}
	k.expected(path+".expect", c.Expect)
	for i, l := range c.Expect.Links {
		k.label(item(path+".expect.links", i)+".label", l.Label, c.HubSpot)
	}
}

// label refuses one that no link can have, since neither HubSpot, a step nor a link of the account gives it.
func (k checker) label(path, label string, a Account) {
	known := append(slicex.Map(a.Links, func(l Link) string { return l.Label }), "Primary")
	for _, step := range k.config.EnabledSteps() {
		known = append(known, step.Label)
	}
	known = slicex.Filter(known, func(name string) bool { return name != "" })
	if label != "" && !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, label) }) {
		k.oneOf(path, label, "label", known)
	}
}

func (k checker) account(path string, a Account) {
	for i, p := range a.Properties {
		at := item(path+".properties", i)
		k.entity(at+".entity", p.Entity)
		k.require(p.Name != "", at+".name", "is required")
		if p.Type != "" {
			k.oneOf(at+".type", p.Type, "type of property", []string{"string", "number", "bool", "date", "datetime", "enumeration"})
		}
		k.require(!p.Multiple || len(p.Options) > 0, at+".multiple", "needs options")
	}
	for i, r := range a.Records {
		at := item(path+".records", i)
		k.record(at+".record", r.Record)
		k.require(!slices.ContainsFunc(a.Records[:i], func(earlier Record) bool { return earlier.Record == r.Record }), at+".record", "is given twice")
		for name := range r.ChangedAt {
			_, given := r.Properties[name]
			k.require(given, at+".changed_at."+name, "is not among the record's properties")
		}
	}
	for i, l := range a.Links {
		k.record(item(path+".links", i)+".from", l.From)
		k.record(item(path+".links", i)+".to", l.To)
	}
}

func (k checker) event(path string, e *Event) {
	kind := e.kind(k.config)
	shape := eventFields[kind]
	for field, given := range map[string]bool{
		"source": e.Source != "", "event_type": e.EventType != "", "external_id": e.ExternalID != "", "occurred_at": !e.OccurredAt.IsZero(),
		"delivery_id": e.DeliveryID != "", "data": e.Data != nil, "file": e.File != "", "record": e.Record != "",
		"edit": e.Edit != "", "properties": len(e.Properties) > 0, "subscription": e.Subscription != nil,
	} {
		needed := slices.Contains(shape.needs, field)
		k.require(given || !needed, path+"."+field, fmt.Sprintf("is required in %s", kind))
		k.require(!given || needed || slices.Contains(shape.takes, field), path+"."+field,
			fmt.Sprintf("does not belong in %s, which takes %s", kind, strings.Join(slices.Concat(shape.needs, shape.takes), ", ")))
	}
	k.require(e.Data == nil || e.File == "", path+".file", "cannot be given with data")
	k.require(e.Source != event.SourceSpokesync, path+".source", "cannot be sent: give the subscription that leads to the event")
	k.require(kind != webhookEvent || e.Data != nil || e.File != "", path+".data", "is required in a source's webhook, unless file is given")
	if e.Record != "" {
		k.record(path+".record", e.Record)
	}
	if e.Edit != "" {
		k.record(path+".edit", e.Edit)
	}
}

func (k checker) expected(path string, x Expected) {
	k.require(len(x.Records)+len(x.Counts)+len(x.Links)+len(x.Rows) > 0 || x.Calls != nil, path,
		"expects nothing, so the case would show nothing: give records, counts, links, calls or rows")
	for i, r := range x.Records {
		k.record(item(path+".records", i)+".record", r.Record)
		k.require(!r.Absent || len(r.Properties) == 0, item(path+".records", i)+".properties", "cannot be expected of a record that is absent")
	}
	for entity := range x.Counts {
		k.entity(path+".counts."+entity, entity)
	}
	for i, l := range x.Links {
		at := item(path+".links", i)
		k.record(at+".from", l.From)
		k.entity(at+".to", l.To)
		k.require(l.IDs != nil, at+".ids", "is required: write [] for no links")
	}
	for i, r := range x.Rows {
		at := item(path+".rows", i)
		k.oneOf(at+".status", string(r.Status), "status", slicex.Map(event.Statuses, func(s event.Status) string { return string(s) }))
		if r.Flow != "" {
			k.oneOf(at+".flow", r.Flow, "flow", k.config.FlowNames())
		}
	}
}
