package subscription_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
)

func TestTheBrandIsAppendedToThoseOfARecord(t *testing.T) {
	p := newcomer(t)
	assert.Empty(t, p.PlanBrands("garden", "5"), "not before the person subscribes")

	p.Apply(submission(consent.Server, "news", in, hour(1)))
	assert.Equal(t, ";5;7", p.PlanBrands("garden", "5"))
	assert.Empty(t, p.PlanBrands("garden", "7;5"))
}

func TestOnlyTheNewestRequestOfAServerOverwritesAField(t *testing.T) {
	p := newcomer(t)
	signUp := func(by consent.Authority, name string, at int) []*subscription.Submission {
		s := submission(by, "news", in, hour(at))
		s.Properties = map[string]string{"firstname": name}
		p.Apply(s)
		return []*subscription.Submission{s}
	}
	filled := map[string]string{"firstname": "Held"}

	visitor := signUp(consent.Visitor, "Visitor", 1)
	assert.Equal(t, map[string]string{"firstname": "Visitor"}, p.PlanFields(visitor, nil, isPlants))
	assert.Empty(t, p.PlanFields(visitor, filled, isPlants))

	older, newer := signUp(consent.Server, "Older", 2), signUp(consent.Server, "Newer", 3)
	assert.Equal(t, map[string]string{"firstname": "Newer"}, p.PlanFields(newer, filled, isPlants))
	assert.Empty(t, p.PlanFields(older, filled, isPlants))
}

func isPlants(field string) bool { return field == "plants" }

func TestAVisitorAddsToAMultiSelect(t *testing.T) {
	type sent struct {
		by    consent.Authority
		value string
	}
	for name, c := range map[string]struct {
		held string
		sent []sent
		want map[string]string
	}{
		"to an empty one":         {"", []sent{{consent.Visitor, "roses"}, {consent.Visitor, "trees;roses"}}, map[string]string{"plants": ";roses;trees"}},
		"to what it holds":        {"roses", []sent{{consent.Visitor, "roses;trees"}, {consent.Person, "ferns"}}, map[string]string{"plants": ";trees;ferns"}},
		"nothing that is there":   {"roses;trees", []sent{{consent.Visitor, "trees"}}, map[string]string{}},
		"after a server's value":  {"roses", []sent{{consent.Server, "ferns"}, {consent.Visitor, "roses"}}, map[string]string{"plants": "ferns;roses"}},
		"not before a server's":   {"roses", []sent{{consent.Visitor, "trees"}, {consent.Server, "ferns"}}, map[string]string{"plants": "ferns"}},
		"an import only fills it": {"roses", []sent{{consent.Import, "trees"}}, map[string]string{}},
	} {
		p := newcomer(t)
		var all []*subscription.Submission
		for i, sent := range c.sent {
			s := submission(sent.by, "news", in, hour(i))
			s.Properties = map[string]string{"plants": sent.value}
			p.Apply(s)
			all = append(all, s)
		}
		assert.Equal(t, c.want, p.PlanFields(all, map[string]string{"plants": c.held}, isPlants), name)
	}
}
