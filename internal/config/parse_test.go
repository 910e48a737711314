package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"spokesync/internal/config"
	"spokesync/internal/problem"
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse([]byte(text))
	require.NoError(t, err, text)
	return c
}

func refusal(t *testing.T, text string) *problem.Problem {
	t.Helper()
	_, err := config.Parse([]byte(text))
	p, ok := errors.AsType[*problem.Problem](err)
	require.True(t, ok, "got %v", err)
	return p
}

func TestTheExampleIsClean(t *testing.T) {
	c := parse(t, string(config.Example))
	assert.Empty(t, c.Check())
	assert.Empty(t, c.Warnings())
	brand, ok := c.BrandOfHost("127.0.0.1")
	require.True(t, ok)
	assert.Equal(t, []config.ID{2001, 2002}, brand.Products["newsletter"].SubscriptionTypes)
}

func TestHoweverItIsSaved(t *testing.T) {
	example := string(config.Example)
	want := parse(t, example)
	compact, err := json.Marshal(want)
	require.NoError(t, err)
	tabbed, err := json.MarshalIndent(want, "", "\t")
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(example)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"BOM and CRLF":     "\uFEFF" + strings.ReplaceAll(example, "\n", "\r\n"),
		"UTF-16":           utf16,
		"document markers": "%YAML 1.2\n---\n" + example + "...\n",
		"JSON":             string(compact),
		"JSON with tabs":   "\uFEFF" + string(tabbed),
		"JSON escapes":     strings.ReplaceAll(string(compact), "Garden", `G\u0061rden`),
		"bare scalars":     strings.NewReplacer(`"#0a7d55"`, `"#0a7d55"`, `"`, "").Replace(example),
		"quoted ids":       strings.NewReplacer("1001", `"1001"`, "301", "'301'").Replace(example),
		"typed hosts":      strings.Replace(example, "garden.example.com", "Garden.Example.COM.", 1),
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, parse(t, text)) })
	}
}

func TestTextKeepsItsSpelling(t *testing.T) {
	for written, want := range map[string]string{
		"007": "007", "1.50": "1.50", "0x1F": "0x1F", "1e3": "1e3", "1_000": "1_000", "True": "True", "no": "no",
		"12345678901234567890123": "12345678901234567890123", "2026-01-02": "2026-01-02", "!!str 5": "5",
		`"a\/b \ud83c\udf31"`: "a/b 🌱", "|\n    Zoë\n": "Zoë\n",
	} {
		assert.Equal(t, want, parse(t, "brands:\n- name: "+written).Brands[0].Name)
	}
}

func TestHostsAreSpelledAsBrowsersSendThem(t *testing.T) {
	brand := parse(t, "brands: [{hosts: [Bücher.example.com, '[::1]'], link_host: GO.example.com.}]").Brands[0]
	assert.Equal(t, []string{"xn--bcher-kva.example.com", "::1"}, brand.Hosts)
	assert.Equal(t, "go.example.com", brand.LinkHost)
}

func TestAnchorsAndMerges(t *testing.T) {
	brands := parse(t, `
brands:
  - &a {id: a, name: First, enabled: no}
  - &b {id: b, name: Second, fields: [zip]}
  - id: c
    <<: [*a, *b]
`).Brands
	assert.Equal(t, config.Brand{ID: "c", Name: "First", Enabled: new(false), Fields: []string{"zip"}}, brands[2])
}

func TestEveryFaultIsListedByPath(t *testing.T) {
	p := refusal(t, `
hubspot: [x]
brands:
  - id: a
    id: b
    enabled: sometimes
    name: [x]
    hosts: a.example.com
    fields: [zip, ~]
    products:
      newsletter: {segmnts: [1], history_segments: [1.5, 2, true]}
settings: {anything: {goes: 1, goes: 2}}
`)
	assert.Equal(t, problem.Unprocessable, p.Kind)
	assert.Equal(t, map[string]string{
		"hubspot":                               "must be a block of name: value pairs, not a list",
		"brands[0].id":                          "is written twice: keep one",
		"brands[0].enabled":                     "must be true or false",
		"brands[0].name":                        "must be text (in quotes if it starts with a bracket), not a list",
		"brands[0].hosts":                       "must be a list such as [a, b]",
		"brands[0].fields[1]":                   "is empty: fill it in or remove it",
		"brands[0].products.newsletter.segmnts": `unknown field; the nearest is "segments"`,
		"brands[0].products.newsletter.history_segments[0]": "must be a whole number, in digits only",
		"brands[0].products.newsletter.history_segments[2]": "must be a whole number, in digits only",
		"settings.anything.goes":                            "is written twice: keep one",
	}, p.Details)
}

func TestSettingsAreFreeForm(t *testing.T) {
	c := parse(t, "settings: {retry: {backoff_base_seconds: 60s}, budget: {calls: 90}, record_mode: True, ours: [1]}")
	assert.Equal(t, 90, c.Settings.Tuning().Budget.Calls)
	assert.True(t, c.Settings.Tuning().RecordMode)
	assert.Len(t, c.Warnings(), 2)
}

func TestUnreadableFiles(t *testing.T) {
	lines := func(n int, line func(int) string) string {
		var all strings.Builder
		for i := range n {
			all.WriteString(line(i) + "\n")
		}
		return all.String()
	}
	for _, test := range []struct{ name, text, want string }{
		{"empty", "# nothing\n", "is empty"},
		{"prose", "hello", "config: must be a block"},
		{"Latin-1", "version: \xe9", "UTF-8"},
		{"unclosed", "version: 3\nbrands: [", "line 2"},
		{"two documents", "version: 3\n---\nversion: 3", "second document"},
		{"a negation", "version: !has(data.id)", "put it in quotes"},
		{"an alias of itself", "brands: &a [*a]", "no earlier anchor"},
		{"merged text", "<<: text", "merges blocks only"},
		{"deep brackets", strings.Repeat("[", 10_000), "nested more than 32"},
		{"deep dashes", strings.Repeat("- ", 10_000), "nested more than 32"},
		{"deep aliases", "a0: &a0 x\n" + lines(40, func(i int) string { return fmt.Sprintf("a%d: &a%[1]d [*a%d]", i+1, i) }), "nested more than 32"},
		{"doubling aliases", "a0: &a0 x\n" + lines(30, func(i int) string { return fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i) }), "aliases written out"},
		{"a wide block", lines(2001, func(i int) string { return fmt.Sprintf("a%d: 1", i) }), "at most 2000 fields"},
		{"empty items", "brands:\n" + strings.Repeat("-\n", 3000), "at most 2000 empty"},
		{"names alone", "settings: {" + strings.Repeat("a,", 3000) + "}", "at most 2000 empty"},
		{"many documents", strings.Repeat("---\na\n", 3000), "second document"},
		{"pasted from a page", "version:\u00a03\nbrands: []", "non-breaking spaces"},
		{"indented with tabs", "hubspot:\n\tapp_id: 1", "indented with tabs"},
		{"a long name", strings.Repeat("a", 201) + ": 1", "at most 200"},
		{"too much to store", "version: " + strings.Repeat("a", config.MaxBytes), "limit is 300 KB"},
		{"too much to read", strings.Repeat("#", config.MaxFileBytes+1), "over 1024 KB"},
	} {
		t.Run(test.name, func(t *testing.T) { assert.Contains(t, refusal(t, test.text).Message, test.want) })
	}
}

func TestALargeConfigIsWithinTheLimits(t *testing.T) {
	brand := "- id: a\n  hosts: []\n  fields:\n  - zip\n  products:\n    p: {segments: [1, 2,], properties: {}}\n"
	large := parse(t, "brands:\n"+strings.Repeat(brand, 2500))
	assert.Len(t, large.Brands, 2500)
	stored, err := json.Marshal(large)
	require.NoError(t, err)
	assert.Empty(t, config.Diff(large, parse(t, string(stored))))
	assert.Empty(t, config.Diff(large, parse(t, large.YAML())))
}

func TestSchemaFollowsTheTypes(t *testing.T) {
	type schema struct {
		Description string
		Required    []string
		Items       *schema
		Properties  map[string]schema
	}
	var root schema
	require.NoError(t, json.Unmarshal(config.Schema(), &root))
	brand := root.Properties["brands"].Items
	assert.Equal(t, []string{"id"}, brand.Required, "the rest may come from the defaults")
	assert.Equal(t, []string{"campaign", "content", "event", "form", "hutk", "medium", "site", "source", "term"}, slices.Sorted(maps.Keys(brand.Properties["attribution"].Properties)))
	for name, field := range brand.Properties {
		assert.NotEmpty(t, field.Description, name)
	}
	assert.Empty(t, root.Properties["settings"].Properties)
}

// FuzzParse holds that any input is a problem or a config, and that a config
// survives being stored and being pulled.
func FuzzParse(f *testing.F) {
	f.Add(string(config.Example))
	f.Add(`{"brands": [{"id": "a", "name": "!a: \"b\" #\n", "hosts": ["Bücher.example"]}], "settings": {"a": [1.50, "007", "null", {"<<": [[], {}]}]}}`)
	f.Add("brands:\n- &a {id: a, products: {p: {segments: ['1']}}}\n- <<: *a\n  ? name\n  : >\n   x\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := config.Parse([]byte(text))
		if err != nil {
			require.ErrorAs(t, err, new(*problem.Problem))
			return
		}
		c.Check()
		c.Warnings()
		stored, err := json.Marshal(c)
		require.NoError(t, err)
		assert.Empty(t, config.Diff(c, parse(t, string(stored))))
		assert.Empty(t, config.Diff(c, parse(t, c.YAML())))
	})
}
