package cases

import (
	"cmp"
	"slices"
	"strings"

	"spokesync/internal/config"
)

func (a *account) addLink(l Link) error {
	from, fromErr := a.idOf(l.From)
	to, toErr := a.idOf(l.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	if l.Label == "" {
		return a.Link(from, to)
	}
	if err := a.DefineLabel(a.entityOf(l.From).Type(), a.entityOf(l.To).Type(), l.Label); err != nil {
		return err
	}
	return a.Link(from, to, l.Label)
}

// linked lists the identities of the records that one is linked to, with a label unless that is empty.
func (a *account) linked(id string, to *config.Entity, label string) (identities []string) {
	for _, other := range a.Associations(id, to.Type()) {
		labels, _ := a.LinkLabels(id, other)
		if label == "" || slices.ContainsFunc(labels, func(held string) bool { return strings.EqualFold(held, label) }) {
			identities = append(identities, a.identityOf(to, other))
		}
	}
	return identities
}

// spelledAsHeld gives an identity as linked would. A case may name the same record in other ways, such as
// by an address in capitals, or by its own name for one that a flow has since adopted.
func (a *account) spelledAsHeld(entity *config.Entity, identity string) string {
	if record, ok := a.find(RecordName(entity.Name + "/" + a.withIDs(identity))); ok {
		return a.identityOf(entity, record.ID)
	}
	return identity
}
