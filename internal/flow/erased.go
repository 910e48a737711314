package flow

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/flow/expr"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
)

// erase ends an event that is about an erased person, and removes its personal data. The
// erasure itself could not find the event, which had not yet been traced to that person.
func (j *job) erase() {
	scrubbed := j.envelope.Scrubbed()
	j.event.Payload, j.event.Progress, j.event.ExternalID = encodeJSON(scrubbed), nil, ""
	j.skip(CodeErased)
}

// removeErasedItems takes erased people out of the lists in an event's data, before any flow
// can send the data to an endpoint. The erasure has done that for the events that it could find,
// without knowing any flow. This is for the rest, such as one that is replayed from the archive.
func (p *pass) removeErasedItems(ctx context.Context, j *job) error {
	for _, run := range j.runs {
		for i := range run.flow.Steps {
			planner := run.planner(&run.flow.Steps[i])
			if !planner.aboutPeople() || planner.step.Each == "" {
				continue
			}
			people := slicex.Filter(planner.items(), func(t *target) bool { return t.address() != "" })
			err := fanout.Each(people, func(t *target) error {
				_, erased, err := p.identify(ctx, j.event, subject{addresses: []string{t.address()}})
				if erased {
					t.skip(CodeErased)
				}
				return err
			})
			if err != nil {
				return err
			}
			run.forgetErased(people)
		}
	}
	return nil
}

// forgetErased removes from the event's payload the items whose targets were skipped as
// erased. It returns the other targets, which go on.
func (run *flowRun) forgetErased(targets []*target) []*target {
	isErased := func(t *target) bool { return t.isItem && t.Code == CodeErased }
	erased := slicex.Filter(targets, isErased)
	if len(erased) == 0 {
		return targets
	}
	left := erasedData{addresses: slicex.Map(erased, (*target).address)}
	for _, t := range erased {
		written, _ := t.source.JSON() // one that has no JSON is not in the data
		item, _ := expr.Decode(written)
		left.items = append(left.items, item)
	}
	j := run.job
	data, _ := expr.Decode(j.envelope.Data) // begin has read it
	data = left.removeFrom(data)
	j.envelope.Data, j.scope.Data = encodeJSON(data), expr.Of(data)
	j.event.Payload = encodeJSON(j.envelope)
	run.progress.Erased = erased[0].entity.Name
	return slices.DeleteFunc(targets, isErased)
}

// erasedItems returns one outcome, without an external id, for all the items that forgetErased
// or the erasure itself has removed. Its row makes the archive delete its copy of the event.
func (run *flowRun) erasedItems() []event.Outcome {
	if run.progress.Erased == "" && !run.job.envelope.Redacted {
		return nil
	}
	o := run.outcome(event.Skipped, CodeErased)
	o.Entity, o.ExternalID, o.Wrote = cmp.Or(run.progress.Erased, o.Entity), "", false
	return []event.Outcome{o}
}

// erasedData is what must be removed from an event's data: the items of erased people, and
// their addresses.
type erasedData struct {
	items     []any
	addresses []string
}

// removeFrom returns decoded JSON without the items, and without any other value that is one
// of the addresses or an object that has one. An expression may have built its items from
// other parts of the data.
func (r erasedData) removeFrom(data any) any {
	switch data := data.(type) {
	case []any:
		return slicex.Map(slicex.Filter(data, func(v any) bool { return !r.isItem(v) && !r.isPerson(v) }), r.removeFrom)
	case map[string]any:
		for name, v := range data {
			if r.isPerson(v) {
				delete(data, name)
			} else {
				data[name] = r.removeFrom(v)
			}
		}
	}
	return data
}

func (r erasedData) isItem(v any) bool {
	return slices.ContainsFunc(r.items, func(item any) bool { return reflect.DeepEqual(item, v) })
}

func (r erasedData) isPerson(v any) bool {
	object, _ := v.(map[string]any)
	return r.isAddress(v) || slices.ContainsFunc(slices.Collect(maps.Values(object)), r.isAddress)
}

func (r erasedData) isAddress(v any) bool {
	text, _ := v.(string)
	address, err := subscription.ParseAddress(text)
	return err == nil && slices.Contains(r.addresses, address)
}
