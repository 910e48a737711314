package flow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/hubspot"
)

// decide compares a write or a delete with what HubSpot holds for its record. If no
// call is needed or allowed, it ends the target. Otherwise it leaves the target open,
// and returns the properties to send, which for a delete are none.
func (t *target) decide(schema hubspot.Schema, r *record) map[string]string {
	verb, exists := t.step.Action.Verb(), r.id != ""
	t.Record = r.id
	if verb == config.Delete {
		if !exists {
			t.endUnchanged(CodeNoChange)
		}
		return nil
	}
	switch {
	case verb == config.Update && !exists:
		t.fault = permanent(hubspot.CodeNotFound, "step %s: HubSpot has no %s with this %s, and update creates none", t.step.ID, t.entity.Name, t.entity.Identity.Property)
	case !exists:
		// A new record has nothing to clear.
		values := maps.Clone(t.values)
		maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
		values[t.entity.Identity.Property] = t.identity
		return values
	case t.claimedByAnother(schema, r):
		t.fault = permanent(CodeIdentityConflict, "step %s: the contact with this address already has another %s", t.step.ID, t.entity.Identity.Property)
	case verb == config.Create && t.isAdopting(r) && len(t.entity.Match) > 0:
		return map[string]string{t.entity.Identity.Property: t.identity}
	case verb == config.Create:
		// If an earlier attempt's create got no answer, this is the record that it made.
		t.Created = t.Uncertain
		t.endUnchanged(CodeExists)
	default:
		changes := t.changes(schema, r)
		t.guard(r, changes)
		if t.isOpen() && len(t.kept) > 0 {
			t.Code, t.Detail = CodeKept, keptDetail(t.kept)
		}
		if len(changes) == 0 {
			t.endUnchanged(cmp.Or(t.Code, CodeNoChange))
		}
		return changes
	}
	return nil
}

// mayMatchByAddress reports whether the target is a contact with an identity of the user's
// own, such as a member number. If no contact has that number, locate falls back on the email
// address.
func (t *target) mayMatchByAddress() bool {
	by := t.entity.Identity.Property
	return t.entity.Type() == config.Contacts && by != config.EmailProperty && by != config.RecordIDProperty && by != t.job.config.HubSpot.KeyProperty()
}

// adopts reports whether the target's record may have been found by something other than its identity.
func (t *target) adopts() bool { return t.mayMatchByAddress() || len(t.entity.Match) > 0 }

// isAdopting reports whether the target's record exists, and has yet to be given its identity.
func (t *target) isAdopting(r *record) bool {
	return t.adopts() && r.id != "" && r.held[t.entity.Identity.Property] == ""
}

// claimedByAnother reports whether the contact that was found by its address has another
// identity already, such as a different member number.
func (t *target) claimedByAnother(schema hubspot.Schema, r *record) bool {
	by := t.entity.Identity.Property
	return t.mayMatchByAddress() && r.held[by] != "" && !schema.Holds(by, strings.ToLower(r.held[by]), strings.ToLower(t.identity))
}

// changes returns those of the target's values that differ from the record's. A record that
// is being adopted is also given the identity.
func (t *target) changes(schema hubspot.Schema, r *record) map[string]string {
	by, changes := t.entity.Identity.Property, maps.Clone(t.values)
	maps.DeleteFunc(changes, func(name, value string) bool {
		// Writing a secondary address would replace the primary one.
		return name == by || schema.Holds(name, r.held[name], value) || name == config.EmailProperty && slices.Contains(r.addresses(), value)
	})
	if t.isAdopting(r) {
		changes[by] = t.identity
	}
	return changes
}

// guard quarantines a target that would change a property in its entity's identity_guard,
// unless a replay forces it. Filling an empty property is allowed.
func (t *target) guard(r *record, changes map[string]string) {
	for _, name := range t.entity.IdentityGuard {
		if _, changed := changes[name]; changed && r.held[name] != "" && !t.isForcedPast(CodeGuard) {
			t.quarantine(CodeGuard, "The event would change %s of this %s, so nothing was written. If that is meant, replay it with force.", name, t.entity.Name)
			return
		}
	}
}

// isForcedPast reports whether an operator has replayed the event past the quarantine with this code.
// Force passes only what the operator was shown, since an ambiguous match needs it too. For a flow
// that was not quarantined, it passes the guard.
func (t *target) isForcedPast(code string) bool {
	if revival := t.job.event.Revival; revival == nil || !revival.Force {
		return false
	}
	shown := t.job.progress.of(t.flow.Name).Reviewed
	return slices.Contains(shown, t.quarantineName(code)) || len(shown) == 0 && code == CodeGuard
}

// quarantineName is what force has to pass. Leave to create a second record is for one record only, and
// not for the flow's other steps and items.
func (t *target) quarantineName(code string) string {
	if code == CodeMatchTaken {
		return t.step.ID + " " + t.key
	}
	return code
}
