package dev

import (
	"cmp"
	"errors"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/hubspot/sandbox"
)

// Seed gives a sandbox all that a config refers to and that it lacks, so that
// any config can be tried without a HubSpot account.
func Seed(account *sandbox.Sandbox, cfg *config.Config) error {
	cfg, err := SeedNames(account, cfg)
	if err != nil {
		return err
	}
	var errs []error
	// Even a config without brands gets the contact key's property, so that one can be added later.
	if key := cfg.HubSpot.KeyProperty(); !account.HasProperty(config.Contacts, key) {
		errs = append(errs, account.AddProperty(config.Contacts, sandbox.Property{Name: key, Unique: true}))
	}
	for objectType, properties := range cfg.NamedProperties() {
		account.AddObjectType(objectType)
		for name, unique := range properties {
			if !account.HasProperty(objectType, name) {
				errs = append(errs, account.AddProperty(objectType, sandbox.Property{Name: name, Unique: unique}))
			}
		}
	}
	for _, step := range cfg.EnabledSteps() {
		if step.FormGUID != "" {
			account.AddForm(step.FormGUID)
		}
		from, hasFrom := cfg.Entity(step.Entity)
		if to, hasTo := cfg.Entity(step.To); hasFrom && hasTo && step.Label != "" {
			errs = append(errs, account.DefineLabel(from.Type(), to.Type(), step.Label))
		}
	}
	for _, brand := range cfg.Brands {
		hubSpotBrand := sandbox.DefaultBrand
		if brand.HubSpotBrandID != nil {
			hubSpotBrand = int64(*brand.HubSpotBrandID)
			if _, exists := account.Brands()[hubSpotBrand]; !exists {
				account.AddBrand(hubSpotBrand, cmp.Or(brand.Name, brand.ID))
			}
		}
		for name, product := range brand.Products {
			for _, id := range product.SubscriptionTypes {
				if !account.HasSubscriptionType(int64(id)) {
					account.AddSubscriptionType(sandbox.SubscriptionType{ID: int64(id), Name: cmp.Or(brand.Name, brand.ID) + " " + name, BrandID: hubSpotBrand})
				}
			}
			for _, id := range slices.Concat(product.Segments, product.HistorySegments) {
				if !account.HasList(int64(id)) {
					errs = append(errs, account.AddList(sandbox.List{ID: int64(id)}))
				}
			}
		}
	}
	return errors.Join(errs...)
}

// firstSeededID is above the ids that examples and tests write by hand.
const firstSeededID = 900_001

// SeedNames gives a sandbox each brand, subscription type and list that a config names and
// that it lacks, and returns the config with the sandbox's ids.
func SeedNames(account *sandbox.Sandbox, cfg *config.Config) (*config.Config, error) {
	var things []config.Thing
	for id, name := range account.Brands() {
		things = append(things, config.Thing{Kind: config.KindBrand, ID: config.ID(id), Name: name})
	}
	for _, t := range account.SubscriptionTypes() {
		things = append(things, config.Thing{Kind: config.KindType, ID: config.ID(t.ID), Name: t.Name, Brand: config.ID(t.BrandID)})
	}
	for _, l := range account.Lists() {
		things = append(things, config.Thing{Kind: config.KindList, ID: config.ID(l.ID), Name: l.Name})
	}
	last := int64(firstSeededID - 1)
	for _, thing := range things {
		last = max(last, int64(thing.ID))
	}
	var errs []error
	resolved, err := cfg.Resolve(things, func(missing config.Thing) config.ID {
		last++
		switch missing.Kind {
		case config.KindBrand:
			account.AddBrand(last, missing.Name)
		case config.KindType:
			account.AddSubscriptionType(sandbox.SubscriptionType{ID: last, Name: missing.Name, BrandID: int64(missing.Brand)})
		case config.KindList:
			errs = append(errs, account.AddList(sandbox.List{ID: last, Name: missing.Name}))
		}
		return config.ID(last)
	})
	return resolved, cmp.Or(err, errors.Join(errs...))
}
