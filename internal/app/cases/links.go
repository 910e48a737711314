package cases

import (
	"cmp"

	"spokesync/internal/config"
	"spokesync/internal/platform/slicex"
)

func (a *account) addLink(l Link) error {
	from, fromErr := a.idOf(l.From)
	to, toErr := a.idOf(l.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	return a.PutLink(from, to)
}

// linked lists the identities of the records of an entity that one is linked to.
func (a *account) linked(id string, to *config.Entity) []string {
	return slicex.Map(a.Associations(id, to.Type()), func(other string) string { return a.identityOf(to, other) })
}
