package setup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/platform/slicex"
)

// Tier is the edition of Marketing Hub that an account has.
type Tier string

// The tiers.
const (
	TierStarter      Tier = "starter"
	TierProfessional Tier = "professional"
	TierEnterprise   Tier = "enterprise"
)

// tierScopes are the scopes that Spokesync can do without, by the tiers that can grant them.
var tierScopes = map[Tier][]string{
	TierStarter:      {},
	TierProfessional: {"content"},
	TierEnterprise:   {"communication_preferences.statuses.batch.read", "communication_preferences.statuses.batch.write", "content"},
}

// ParseTier reads a tier's name, in any letter case.
func ParseTier(name string) (Tier, error) {
	tier := Tier(strings.ToLower(strings.TrimSpace(name)))
	if _, known := tierScopes[tier]; !known {
		return "", fmt.Errorf("must be %s, %s or %s", TierStarter, TierProfessional, TierEnterprise)
	}
	return tier, nil
}

// requiredScopes lists, sorted, the scopes without which a config cannot run. Those for brands
// are among them even if it has none yet, since spokesync init needs them to draft one.
func requiredScopes(cfg *config.Config) []string {
	scopes := []string{"oauth", "crm.lists.read", "crm.lists.write", "communication_preferences.read", "communication_preferences.write"}
	writes := map[string]bool{config.Contacts: true}
	use := func(entity string, write bool) {
		if e, ok := cfg.Entity(entity); ok {
			writes[e.Type()] = writes[e.Type()] || write
		}
	}
	for _, step := range cfg.EnabledSteps() {
		if step.Action == config.SubmitForm {
			scopes = append(scopes, "forms")
			continue
		}
		use(step.Entity, step.Action != config.Find)
		use(step.To, true)
		for _, name := range step.Links {
			use(name, false)
		}
	}
	for _, entity := range cfg.Entities {
		if cfg.CanLoad(&entity) {
			use(entity.Name, false)
		}
	}
	// HubSpot notifies an app only of the records that it may read.
	for _, s := range subscriptionsOf(cfg).crmObjects {
		if objectType := config.NormalType(s.ObjectType); !writes[objectType] {
			writes[objectType] = false
		}
	}
	for _, objectType := range slices.Sorted(maps.Keys(writes)) {
		scopes = append(scopes, objectScopes(objectType, writes[objectType])...)
	}
	return slicex.Union(scopes)
}

// objectScopes lists the scopes for one type of record. Those that write its schema let spokesync doctor create properties.
func objectScopes(objectType string, write bool) []string {
	var names []string
	switch objectType {
	case "tickets":
		return []string{"tickets"}
	case "products":
		return []string{"e-commerce"}
	case "line_items":
		names = []string{"e-commerce", "crm.objects.line_items.read", "crm.schemas.line_items.read", "crm.objects.line_items.write"}
	case config.Contacts, "companies", "deals":
		names = []string{"crm.objects.TYPE.read", "crm.schemas.TYPE.read", "crm.objects.TYPE.write", "crm.schemas.TYPE.write"}
	default:
		names = []string{"crm.objects.TYPE.read", "crm.schemas.TYPE.read", "crm.objects.TYPE.write"}
		if isCustom := strings.HasPrefix(objectType, "2-") || strings.Contains(objectType, "_") && objectType[0] == 'p'; isCustom {
			objectType = "custom"
		}
	}
	names = slicex.Filter(names, func(name string) bool { return write || !strings.HasSuffix(name, ".write") })
	return slicex.Map(names, func(name string) string { return strings.Replace(name, "TYPE", objectType, 1) })
}
