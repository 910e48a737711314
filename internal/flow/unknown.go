package flow

import (
	"maps"
	"slices"
	"strings"

	"spokesync/internal/config"
)

// unknowns is what a preview cannot know of the steps so far, since it asks neither HubSpot nor an
// endpoint. It holds the fields of each step's result, by the step's id.
type unknowns map[string][]string

// wholeResult stands for every field of a result.
const wholeResult = "*"

// absent is an expression without a value.
const absent config.Expression = "optional.none()"

// noteResultOf records what is unknown of a step's result, given the parts of it that were left out.
func (u unknowns) noteResultOf(step *config.Step, left []string) {
	isUnplanned := slices.ContainsFunc(left, func(part string) bool { return part == "when" || part == "each" || part == "identity" })
	switch {
	case isUnplanned, step.Action == config.Find, step.Action == config.Plugin:
		u[step.ID] = []string{wholeResult}
	case step.Action.Calls():
		u[step.ID] = []string{"body"}
	case step.Action == config.Transform:
		for _, part := range left {
			u[step.ID] = append(u[step.ID], strings.TrimPrefix(part, "fields."))
		}
	}
}

// areReadBy reports whether an expression reads something unknown, or a whole that it is part of.
func (u unknowns) areReadBy(source config.Expression) bool {
	return len(u) > 0 && slices.ContainsFunc(readsResult.FindAllStringSubmatch(string(source), -1), func(m []string) bool {
		step, field, isCall := m[1]+m[2], m[3]+m[4], m[5] != ""
		fields := u[step]
		return step == "" || len(fields) > 0 && (field == "" || isCall || fields[0] == wholeResult || slices.Contains(fields, field))
	})
}

// leaveOut returns a copy of a step without the expressions that read something unknown, and the
// sorted names of those. The entity may be nil.
func (u unknowns) leaveOut(step *config.Step, entity *config.Entity) (known *config.Step, left []string) {
	s := *step
	s.Fields, s.Context, s.Query, s.Headers = fieldsOf(step, entity), maps.Clone(s.Context), maps.Clone(s.Query), maps.Clone(s.Headers)
	if entity != nil {
		s.Identity = entity.IdentityFor(step)
	}
	replace := func(name string, source, standIn config.Expression) config.Expression {
		if !u.areReadBy(source) {
			return source
		}
		left = append(left, name)
		return standIn
	}
	s.When, s.Each, s.Identity = replace("when", s.When, ""), replace("each", s.Each, "[]"), replace("identity", s.Identity, "")
	s.IDs, s.Path = replace("ids", s.IDs, "[]"), replace("path", s.Path, "")
	s.Body, s.Text = replace("body", s.Body, "''"), replace("text", s.Text, "''")
	for name, source := range s.Fields {
		s.Fields[name] = replace("fields."+name, source, absent) // one that was deleted would be the entity's again
	}
	for block, sources := range map[string]map[string]config.Expression{"context": s.Context, "query": s.Query, "headers": s.Headers} {
		maps.DeleteFunc(sources, func(name string, source config.Expression) bool { return replace(block+"."+name, source, "") == "" })
	}
	slices.Sort(left)
	return &s, left
}
