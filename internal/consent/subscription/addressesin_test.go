package subscription_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/consent/subscription"
)

func TestAnAddressIsFoundAmongOtherText(t *testing.T) {
	for text, holds := range map[string]bool{
		"Sam@Example.com's order":                  true,
		"メールはsam@example.comです":                    true,
		`{"to":"Sam \u003csam@example.com\u003e"}`: true,
		`Hi\nsam@example.com`:                      true,
		"?next=%2Fa%3Femail%3Dsam%2540example.com": true,
		"to=kim%40example.com%2Csam%40example.com": true,
		"sam@example.com-1042":                     true,
		"100% sam@example.com %22 %5C":             true,
		"sam@example.com.au":                       false,
		"sam@example.com-shop.org":                 false,
		"balsam@example.com":                       false,
		"ösam@example.com":                         false,
	} {
		assert.Equal(t, holds, slices.Contains(subscription.AddressesIn(text), "sam@example.com"), text)
	}
	assert.Subset(t, subscription.AddressesIn("Write to r&d@example.com, or <a=b/c@example.com>"), []string{"r&d@example.com", "a=b/c@example.com"})
	for _, text := range []string{"Shall I write to r&d@example.com?", "<p>r&d@example.com</p>"} {
		assert.Contains(t, subscription.AddressesIn(text), "r&d@example.com", text)
	}
	for _, text := range []string{"/account?email=sam@example.com", "Order 7, ref 1042|sam@example.com", "see {sam@example.com now"} {
		assert.Equal(t, []string{"sam@example.com"}, subscription.AddressesIn(text), text)
	}
	assert.Equal(t, []string{"ick@example.com"}, subscription.AddressesIn(`Contact:\nick@example.com https://example.com/a?email=ick@example.com`))
}
