package aws

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/platform"
)

func TestASendersNameIsQuotedOrEncoded(t *testing.T) {
	for want, mail := range map[string]platform.Mail{
		"news@example.com": {From: "news@example.com"},
		`"A <b@example.net>, \"C\"" <news@example.com>`:   {From: "news@example.com", FromName: `A <b@example.net>, "C"`},
		"=?utf-8?q?G=C3=A4rtnerpost?= <news@example.com>": {From: "news@example.com", FromName: "Gärtnerpost"},
		"=?utf-8?q?Die_G=C3=A4rtner?= <news@example.com>": {From: "Die Gärtner <news@example.com>", FromName: "Gärtnerpost"},
	} {
		assert.Equal(t, want, fromHeader(mail))
	}
}
