package config

import (
	"slices"
	"strings"
)

// Protection is a brand's defence against bots. None of it applies to a request that a site's
// server vouches for.
type Protection struct {
	Challenge        bool     `json:"challenge,omitempty" doc:"True makes a sign-up without a key bring a solved proof of work"`
	BlockedDomains   []string `json:"blocked_domains,omitempty" doc:"Visitors may not sign up under these domains, or under their subdomains"`
	HoldAbovePerHour int      `json:"hold_above_per_hour,omitempty" doc:"Visitors' sign-ups past this many in an hour are held for an operator"`
}

// Blocks reports whether a visitor may not sign up with an address.
func (p Protection) Blocks(email string) bool {
	domain, _ := NormalHost(email[strings.LastIndexByte(email, '@')+1:])
	return slices.ContainsFunc(p.BlockedDomains, func(blocked string) bool {
		return domain == blocked || strings.HasSuffix(domain, "."+blocked)
	})
}

// normalBlockedDomain spells a blocked domain as Blocks compares it. Lists of them often write
// @example.com or *.example.com, which mean the same here.
func normalBlockedDomain(typed string) string {
	if domain, ok := NormalHost(strings.TrimLeft(strings.TrimSpace(typed), "*@.")); ok {
		return domain
	}
	return typed
}

func (k *checker) protection(path string, p Protection) {
	for i, domain := range p.BlockedDomains {
		if _, ok := NormalHost(domain); !ok {
			k.note(element(child(path, "blocked_domains"), i), "must be a domain such as example.com")
		}
	}
	if p.HoldAbovePerHour < 0 {
		k.note(child(path, "hold_above_per_hour"), "may not be negative: leave it out to hold nothing")
	}
}
