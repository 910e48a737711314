package projection

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/hubspot"
	"spokesync/internal/retry"
)

// This file plans the fields that sites send. A value that HubSpot cannot take is left out, and
// must not cost the person their subscription. Their event's row says what is missing.

// fieldValues returns the fields to write to a record that has the values in held, encoded for
// HubSpot. A field whose property cannot be written at all fails its own event, and not the person's others.
func (p *projection) fieldValues(ctx context.Context, someone *person, held map[string]string) map[string]string {
	schema, err := p.client.Schema(ctx, hubspot.Contacts)
	if err != nil {
		someone.fail(err)
		return nil
	}
	isMultiSelect := func(name string) bool { return schema[name].IsMultiSelect() }
	var submissions []*subscription.Submission
	for _, j := range someone.jobs {
		if j.submission == nil || j.withheldCode(p.brand) != "" {
			continue
		}
		// Only the fields that would be written are encoded, so a bad value for a filled one is no fault.
		encoded := *j.submission
		encoded.Properties, j.fault = map[string]string{}, nil
		for _, name := range slices.Sorted(maps.Keys(someone.PlanFields([]*subscription.Submission{j.submission}, held, isMultiSelect))) {
			if value, ok := p.encodeField(ctx, j, name, schema[name]); ok {
				encoded.Properties[name] = value
			}
		}
		if j.fault == nil {
			submissions = append(submissions, &encoded)
		}
	}
	values := someone.PlanFields(submissions, held, isMultiSelect)
	for name, value := range values {
		// HubSpot documents the semicolon that adds to a multi-select for updates only.
		if someone.record == nil && isMultiSelect(name) {
			values[name] = strings.TrimPrefix(value, ";")
		}
	}
	return values
}

// encodeField puts one of a job's fields in HubSpot's form, and reports whether any of it can be written.
func (p *projection) encodeField(ctx context.Context, j *job, name string, property hubspot.Property) (value string, ok bool) {
	if slices.Contains(j.refusedFields, name) {
		return "", false
	}
	parts := []string{j.submission.Properties[name]}
	if ticked := subscription.Options(parts[0]); len(ticked) > 0 && j.submission.IsTypedByVisitor() {
		switch yes, answered := subscription.YesOrNo(ticked); {
		case property.IsMultiSelect():
			parts = ticked // one by one, so that a bad one is left out alone
		case property.IsYesNo() && answered:
			parts = []string{strconv.FormatBool(yes)}
		}
	}
	var taken []string
	for _, part := range parts {
		switch encoded, fault := p.client.Encode(ctx, hubspot.Contacts, map[string]string{name: part}); {
		case fault == nil:
			taken = append(taken, encoded[name])
		case fault.Code == hubspot.CodeInvalidValue:
			j.leaveOut(name, fault)
		default:
			j.fault = fault
		}
	}
	return strings.Join(taken, ";"), len(taken) > 0
}

// leaveOut notes why a field, or part of one, is not written.
func (j *job) leaveOut(name string, why *retry.Fault) {
	if j.leftOut == nil {
		j.leftOut = map[string]string{}
	}
	j.leftOut[name] = why.Detail
}

// leaveOutRefused is for a write that HubSpot has refused though the schema allowed it: under a
// property's own validation rules, or because another record has a unique value. It takes the
// fields that HubSpot blames out of the person's next write, and reports whether there were any.
func (p *person) leaveOutRefused(sent map[string]string, fault *retry.Fault) (again bool) {
	var blamed []string
	switch {
	case hasCode(fault, hubspot.CodeInvalidValue) && len(fault.Properties) == 0:
		blamed = slices.Collect(maps.Keys(sent))
	case hasCode(fault, hubspot.CodeInvalidValue), hasCode(fault, hubspot.CodeExists):
		blamed = fault.Properties
	}
	for _, j := range p.jobs {
		if j.submission == nil {
			continue
		}
		for _, name := range blamed {
			if _, has := j.submission.Properties[name]; has && !slices.Contains(j.refusedFields, name) {
				j.refusedFields = append(j.refusedFields, name)
				j.leaveOut(name, fault)
				again = true
			}
		}
	}
	return again
}
