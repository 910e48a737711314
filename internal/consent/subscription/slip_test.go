package subscription_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/consent/subscription"
)

func TestALikelySlipIsCorrected(t *testing.T) {
	for meant, slips := range map[string]string{
		"gmail.com":   "gmial.com GMAIL.CON gmai.com gmaill.com gnail.com gmail.co gmail,com gmailcom",
		"hotmail.fr":  "hotmial.fr homail.fr",
		"t-online.de": "tonline.de t-onlien.de",
		"web.de":      "wbe.de",
	} {
		for slip := range strings.FieldsSeq(slips) {
			assert.Equal(t, "sam@"+meant, subscription.Correction("Sam@"+slip), slip)
		}
	}
}

func TestARealDomainIsLeftAlone(t *testing.T) {
	for domain := range strings.FieldsSeq("gmail.com mail.com email.com ymail.com hotmail.be yahoo.ie gmx.at aon.com wed.de example.com tiscali.nl") {
		assert.Empty(t, subscription.Correction("sam@"+domain), domain)
	}
	assert.Empty(t, subscription.Correction("two words@gmial.com"))
}
