package dev

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform"
	"spokesync/internal/platform/ids"
)

// printBanner tells a newcomer what is running and what to type next.
func (s *server) printBanner(cfg *config.Config) {
	url := s.Env.PublicURL
	hubSpot := s.HubSpotURL
	if s.sandbox != nil {
		hubSpot = "the built-in sandbox, on " + string(cmp.Or(s.Tier, sandbox.Enterprise))
	}
	lines := []string{
		"Spokesync is running at " + url,
		"",
		"  HubSpot    " + hubSpot,
		"  Data       " + s.Data,
		"  Dashboard  " + url + "/dashboard",
		"  Demo site  " + url + "/demo",
		"  Proofread  " + url + "/demo/proofread",
	}
	if s.Getenv(platform.AdminToken.Name) == "" {
		lines = append(lines, "", "For the dashboard and the other commands:", "", "  export SPOKESYNC_URL="+url+" SPOKESYNC_TOKEN="+s.token)
	}
	if i := slices.IndexFunc(cfg.Brands, takesCurl); i >= 0 {
		brand := cfg.Brands[i]
		body := fmt.Sprintf(`{"email":"person@example.com","choices":{%q:"subscribed"},"consentEvidence":{"text":"Yes, send me the letter"}}`,
			slices.Min(slices.Collect(maps.Keys(brand.Products))))
		lines = append(lines, "", "Sign someone up:", "",
			fmt.Sprintf("  curl -i %s/api/subscriptions -H 'Origin: https://%s' -H 'Idempotency-Key: %s' -H 'Content-Type: application/json' -d '%s'",
				url, brand.Hosts[0], ids.Random("")[:8], body))
		if s.sandbox != nil {
			lines = append(lines, "", "Then see them in HubSpot:", "", "  curl "+url+"/sandbox/contacts/person@example.com")
		}
	} else if len(cfg.Brands)+len(cfg.Flows) == 0 {
		lines = append(lines, "", "Draft a config from the HubSpot account:", "", "  spokesync init")
	}
	_, _ = fmt.Fprintf(s.Out, "%s\n\n", strings.Join(lines, "\n")) // nobody may be reading
}

// takesCurl reports whether a plain request without a key can sign up to a brand.
func takesCurl(b config.Brand) bool {
	return b.IsEnabled() && len(b.Hosts) > 0 && len(b.Products) > 0 && !b.Protection.Challenge
}
