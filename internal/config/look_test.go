package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/config"
)

func brandWith(lines string) (*config.Config, error) {
	return config.Parse([]byte("brands:\n- id: garten\n  fields: [beet]\n  products: {post: {subscription_types: [1]}}\n  " + lines))
}

func TestFaultsInALookAreNamed(t *testing.T) {
	for lines, want := range map[string]string{
		"language: german":                           "language: must be one of en, de",
		"look:\n    color: #0a7d55":                  "look.color: must be a colour",
		"look: {color: 'red;}'}":                     "look.color: must be a colour",
		"look: {privacy_url: 'javascript:alert(1)'}": "look.privacy_url: must be a whole URL",
		"wording: {form.buton: Los}":                 `the nearest is "form.button"`,
		"wording: {title.pots: Post}":                `the nearest is "title.post"`,
		"wording: {form.button: 'Los, {name}'}":      "has {name}",
		"wording:\n    form.button:":                 "is empty",
		"protection: {blocked_domains: [a@b.com]}":   "blocked_domains[0]: must be a domain",
		"protection: {hold_above_per_hour: -1}":      "may not be negative",
	} {
		cfg, err := brandWith(lines)
		if err == nil {
			err = config.Refusal(cfg.Check())
		}
		assert.ErrorContains(t, err, want, lines)
	}
}

func TestABrandsWordingIsInItsOwnLanguageUnlessItsKeyNamesAnother(t *testing.T) {
	cfg, err := brandWith("language: DE-at\n  wording: {form.button: 'Los, {brand}', fr.form.button: Allez, field.beet: Beet, option.beet.a: A}")
	require.NoError(t, err)
	require.Empty(t, cfg.Check())
	brand := &cfg.Brands[0]
	assert.Equal(t, "Los, garten", brand.Words("").Text("form.button"))
	assert.Equal(t, "Allez", brand.Words("fr").Text("form.button"))
	assert.Equal(t, "Subscribe", brand.Words("en").Text("form.button"))
}

func TestADomainIsBlockedHoweverItIsWritten(t *testing.T) {
	cfg, err := brandWith("protection: {blocked_domains: ['@Spam.com', '*.bücher.de', example.invalid]}")
	require.NoError(t, err)
	require.Empty(t, cfg.Check())
	for email, want := range map[string]bool{"a@spam.com": true, "a@x.spam.com": true, "a@xn--bcher-kva.de": true, "a@bücher.de": true, "a@nospam.com": false} {
		assert.Equal(t, want, cfg.Brands[0].Protection.Blocks(email), email)
	}
}
