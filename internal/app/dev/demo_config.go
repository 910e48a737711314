package dev

import (
	"fmt"
	"strings"

	"spokesync/internal/config"
)

// demoSites are in order of popularity.
var demoSites = []string{
	"Early Edition", "Garden Weekly", "Kitchen Notes", "Trail Running", "City Desk", "Money Matters", "Home Repair", "Night Sky",
	"Book Club", "Slow Travel", "Cycling Daily", "Parenting Now", "Film Notes", "Bird Watch", "Coffee Lab", "Open Water",
	"Chess Corner", "Design Digest", "Lab Notes", "Vinyl Hour", "Bread Basket", "Solar Living", "Dog Days", "Board Games",
	"Wood Shop", "Tea Leaves", "Photo Walk", "Old Maps", "Knit Circle", "Rail Journeys", "Bee Keeping", "Tiny Homes",
	"Jazz Nights", "Word Games", "Climbing Log", "Pottery Wheel", "Sail Away", "Field Recording", "Mushroom Hunt", germanSite,
}

// germanSite is the one that has a language, a look and a defence of its own.
const germanSite = "Gärtnerpost"

// demoForms are the names that the sites give their forms. The last is the most used.
var demoForms = []string{"checkout", "article", "popup", "footer"}

func demoBrand(site int) string {
	return strings.NewReplacer(" ", "-", "ä", "ae").Replace(strings.ToLower(demoSites[site]))
}

func demoHost(site int) string { return demoBrand(site) + ".example.com" }

// demoID numbers a site's things in HubSpot: its brand, its subscription type and its list.
func demoID(site, thing int) int64 { return int64(1000 + 10*site + thing) }

const (
	demoBrandID = iota
	demoTypeID
	demoListID
	demoSecondTypeID
)

// demoGerman goes on from the last line of the German site's newsletter.
const demoGerman = `        title: Wochenpost
        description: Jeden Freitag
      saatgut: {title: Saatgut-Angebote, description: Etwa einmal im Monat, subscription_types: [%d], double_opt_in: true}
    sender: post@%[2]s
    language: de
    look: {color: "#0a7d55", privacy_url: "https://%[2]s/datenschutz", imprint_url: "https://%[2]s/impressum"}
    protection: {challenge: true}
    wording:
      field.reader_region: Region
      option.reader_region.americas: Amerika
      option.reader_region.europe: Europa
      option.reader_region.asia: Asien
      option.reader_region.africa: Afrika
      option.reader_region.oceania: Ozeanien
`

// demoRest is the demo's config apart from its brands: a shop's flow, and retries so short that an
// event can run out of attempts while someone watches.
const demoRest = `
entities:
  - name: order
    object_type: deals
    identity: {property: shop_order_id, value: event.external_id}
    fields:
      dealname: data.title
      amount: data.total
flows:
  - name: orders
    source: shop
    event_type: order.created
    steps:
      - {id: save, action: upsert, entity: order}
settings:
  retry: {backoff_base_seconds: 2, backoff_max_seconds: 8}
`

func demoConfig() (*config.Config, error) {
	var yaml strings.Builder
	yaml.WriteString("version: \"3.0\"\nbrands:\n")
	for site, name := range demoSites {
		fmt.Fprintf(&yaml, `  - id: %s
    name: %s
    hosts: [%s]
    hubspot_brand_id: %d
    fields: [reader_region]
    products:
      newsletter:
        subscription_types: [%d]
        segments: [%d]
`, demoBrand(site), name, demoHost(site), demoID(site, demoBrandID), demoID(site, demoTypeID), demoID(site, demoListID))
		if name == germanSite {
			fmt.Fprintf(&yaml, demoGerman, demoID(site, demoSecondTypeID), demoHost(site))
		}
	}
	return config.Parse([]byte(yaml.String() + demoRest))
}
