package setup

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/event"
)

// subscription is one kind of change that HubSpot is to notify the app of.
type subscription struct {
	Type       string `json:"subscriptionType"`
	ObjectType string `json:"objectType,omitempty"`
	Property   string `json:"propertyName,omitempty"`
	Active     bool   `json:"active"`
}

// subscriptions are an app's, in the groups of HubSpot's file.
type subscriptions struct {
	crmObjects, hubEvents []subscription
	// warnings name the flows whose subscriptions the config does not tell.
	warnings []string
}

const privacyDeletion = "contact.privacyDeletion"

// subscriptionsOf lists what keeps contacts' identities up to date, and what the flows react to.
func subscriptionsOf(cfg *config.Config) subscriptions {
	all := subscriptions{hubEvents: []subscription{{Type: privacyDeletion, Active: true}}}
	for _, change := range []string{"deletion", "merge", "restore"} {
		all.add("contact", change, "")
	}
	all.add("contact", "propertyChange", config.EmailProperty)

	for _, flow := range cfg.Flows {
		if !flow.IsEnabled() || flow.Source != event.SourceHubSpot || flow.EventType == privacyDeletion || flow.TakesLoads() {
			continue
		}
		kind, change, _ := strings.Cut(flow.EventType, ".")
		properties := []string{""}
		if change == "propertyChange" {
			properties = watchedProperties(flow)
		}
		switch {
		case config.SingularType(kind) == "":
			all.warnings = append(all.warnings, fmt.Sprintf("flow %s does not say which type of record it is about: add its %s subscription to the webhooks file", flow.Name, flow.EventType))
		case len(properties) == 0:
			all.warnings = append(all.warnings, fmt.Sprintf("flow %s does not say which properties it watches: add a subscription for each to the webhooks file", flow.Name))
		default:
			for _, property := range properties {
				all.add(config.SingularType(kind), change, property)
			}
		}
	}
	return all
}

func (s *subscriptions) add(objectType, change, property string) {
	added := subscription{Type: "object." + change, ObjectType: objectType, Property: property, Active: true}
	if !slices.Contains(s.crmObjects, added) {
		s.crmObjects = append(s.crmObjects, added)
	}
}

var (
	// comparedProperty matches data.propertyName == 'name', also with != or with in and a list.
	comparedProperty = regexp.MustCompile(`propertyName\s*(?:[!=]=\s*['"]\w+['"]|in\s*\[[^\]]*\])`)
	quotedName       = regexp.MustCompile(`['"](\w+)['"]`)
)

// watchedProperties lists the properties that a flow's conditions ask about. HubSpot needs a subscription for each.
func watchedProperties(flow config.Flow) []string {
	var names []string
	for _, step := range flow.Steps {
		for _, comparison := range comparedProperty.FindAllString(string(step.When), -1) {
			for _, match := range quotedName.FindAllStringSubmatch(comparison, -1) {
				names = append(names, match[1])
			}
		}
	}
	return names
}
