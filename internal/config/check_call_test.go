package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	withCall    = withSteps + "{id: s, action: post, url: 'https://erp.example.com/api?tenant=1', "
	oauthClient = "token_url: 'https://login.example.com/token', client_id: me, client_secret: ERP_KEY"
)

func TestACallWithOneFault(t *testing.T) {
	for _, test := range []struct{ fields, field, want string }{
		{"method: CONNECT", "method", "must be one of GET"},
		{"query: {Tenant: data.x}", "query.Tenant", "is in the url already"},
		{"headers: {authorization: data.x}", "headers.authorization", "auth: {bearer: ERP_TOKEN}"},
		{"headers: {Host: data.x}", "headers.Host", "sets itself"},
		{"headers: {content-length: data.x}", "headers.content-length", "sets itself"},
		{"headers: {Webhook-Id: data.x}", "headers.Webhook-Id", "sets itself"},
		{"headers: {X A: data.x}", "headers.X A", "a header's name"},
		{"headers: {X-A: data.x, x-a: data.y}", "headers.x-a", "keep one"},
		{"headers: {X-Key: data.x}, auth: {header: {name: x-key, secret: ERP_KEY}}", "headers.X-Key", "is set by auth"},

		{"auth: {}", "auth", "give one of"},
		{"auth: {bearer: ERP_KEY, basic: {username_secret: ERP_KEY}}", "auth", "has basic and bearer"},
		{"auth: {bearer: sk_live_1}", "auth.bearer", "never its value"},
		{"auth: {basic: {username: me}}", "auth.basic.password_secret", "is required"},
		{"auth: {basic: {username: 'me:pw', password_secret: ERP_KEY}}", "auth.basic.username", "colon"},
		{"auth: {header: {name: Host, secret: ERP_KEY}}", "auth.header.name", "sets itself"},
		{`auth: {header: {name: X-Key, secret: ERP_KEY, prefix: "a\nb"}}`, "auth.header.prefix", "a word"},
		{"auth: {oauth2: {token_url: /token, client_id: me, client_secret: ERP_KEY}}", "auth.oauth2.token_url", "a whole URL"},
		{"auth: {oauth2: {" + oauthClient + ", credentials_in: url}}", "auth.oauth2.credentials_in", "header or body"},
		{"auth: {oauth2: {" + oauthClient + ", params: {scope: a}}}", "auth.oauth2.params.scope", "write scopes"},
		{"auth: {oauth2: {" + oauthClient + ", params: {password: a}}}", "auth.oauth2.params.password", "a credential in the config"},
	} {
		faults := parse(t, withCall+test.fields+"}").Check()
		assert.Len(t, faults, 1, test.fields)
		assert.Contains(t, faults["flows[0].steps[0]."+test.field], test.want, test.fields)
	}
}

func TestAuthNamesOnlyTheEndpointsOwnSecrets(t *testing.T) {
	for field, auth := range map[string]string{
		"bearer":                "bearer: NAME",
		"basic.username_secret": "basic: {username_secret: NAME}",
		"basic.password_secret": "basic: {username: me, password_secret: NAME}",
		"header.secret":         "header: {name: Authorization, secret: NAME}",
		"oauth2.client_secret":  "oauth2: {token_url: 'https://login.example.com/', client_id: me, client_secret: NAME}",
	} {
		naming := func(name string) string {
			return "hubspot: {token_secret: CRM}" + withCall + "auth: {" + strings.Replace(auth, "NAME", name, 1) + "}}"
		}
		assert.Empty(t, parse(t, naming("ERP_KEY")).Check(), field)
		for name := range strings.FieldsSeq("CRM HUBSPOT_TOKEN HUBSPOT_CLIENT_SECRET_2 SOURCE_SECRET_SHOP SPOKESYNC_TOKEN AWS_SECRET_ACCESS_KEY") {
			assert.Contains(t, parse(t, naming(name)).Check(), "flows[0].steps[0].auth."+field, name)
		}
	}
}

func TestACallsWarnings(t *testing.T) {
	warnings := func(fields string) string { return strings.Join(parse(t, withCall+fields+"}").Warnings(), "\n") }
	assert.Contains(t, warnings("method: put"), "not signed")
	assert.NotContains(t, warnings("auth: {bearer: ERP_KEY}, headers: {Idempotency-Key: event.id}, query: {page_token: data.x}"), "steps[0]")
	assert.Contains(t, warnings("headers: {X-API-Key: data.x}"), "headers.X-API-Key: looks like a credential")
	assert.Contains(t, warnings("query: {access_token: data.x}"), "url_secret")
}
