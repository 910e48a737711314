package expr

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listOf(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

// large has fields of which each, and most pairs, would fit in one event.
var large = sync.OnceValue(func() Value {
	numbered := func(format string) func(int) string { return func(i int) string { return fmt.Sprintf(format, i) } }
	object := "{" + strings.Trim(listOf(8000, numbered(`"k%d":1`)), "[]") + "}"
	data, err := Parse(json.RawMessage(`{
		"text":"` + strings.Repeat("{name}", 20_000) + `", "name":"` + strings.Repeat("a", 120_000) + `",
		"nearly":"` + strings.Repeat("a", 60_000) + `b", "digits":"` + strings.Repeat("1", 100_000) + `",
		"clauses":"` + strings.Repeat("%.100f", 20_000) + `", "classes":"` + strings.Repeat(`\\pL`, 20_000) + `",
		"repeats":"` + strings.Repeat("a{1000}", 1000) + `", "folded":"(?i)` + strings.Repeat(`[B-\\x{1E942}]`, 5000) + `",
		"long":0.` + strings.Repeat("7", 390) + `, "longer":0.` + strings.Repeat("7", 389) + `8, "endless":0.` + strings.Repeat("7", 100_000) + `,
		"deep":` + strings.Repeat(`{"a":`, 2000) + `"` + strings.Repeat("x", 100_000) + `"` + strings.Repeat("}", 2000) + `,
		"ids":` + listOf(20_000, numbered("%d")) + `, "stock":` + listOf(20_000, numbered("-%d")) + `,
		"skus":` + listOf(10_000, numbered(`"sku-%05d"`)) + `, "prices":` + listOf(10_000, numbered("%d.95")) + `,
		"object":` + object + `, "no":false,
		"lines":` + listOf(1000, numbered(`{"sku":"sku-%05d","qty":3,"price":19.90,"email":"ada@example.com","tags":["a","b"],"at":"2026-03-31T00:00:00Z"}`)) + `}`))
	if err != nil {
		panic(err)
	}
	return data
})

// doubled holds its innermost list 2^40 times, and takes no memory to speak of.
var doubled = "[[1]]" + strings.Repeat(".map(l, [l, l])", 40)

// inLoop repeats a condition 400 million times.
func inLoop(condition string) string {
	return "data.ids.exists(i, data.ids.exists(j, (" + condition + ") && data.no))"
}

var costly = map[string]string{
	"replace":            `data.text.replace('{name}', data.name)`,
	"replace nothing":    `data.text.replace('', data.name)`,
	"join":               `data.skus.join(data.name)`,
	"join repeats":       `data.ids.map(i, data.name).join()`,
	"join's error":       `dyn(` + doubled + `).join()`,
	"in":                 `data.ids.filter(x, x in data.stock)`,
	"in texts":           `data.skus.filter(x, x + '' in data.skus)`,
	"in fractions":       `data.prices.filter(x, x in data.prices)`,
	"in long texts":      `[data.ids.map(i, data.name)].exists(l, ` + inLoop(`data.name.trim() in l`) + `)`,
	"format":             `'%s'.format([data.ids.map(i, data.name)])`,
	"format nested":      `'%s'.format([` + doubled + `])`,
	"format deep":        `'%s'.format([data.deep])`,
	"format clauses":     inLoop(`data.clauses.format(data.ids.map(i, 1e300)) == ''`),
	"format numbers":     inLoop(`'%s'.format([data.prices]) == ''`),
	"indexOf":            `data.name.indexOf(data.nearly)`,
	"lastIndexOf":        `data.name.lastIndexOf(data.nearly)`,
	"contains":           inLoop(`data.name.contains('aaaaaaab')`),
	"split":              `data.ids.map(i, data.name.split(''))`,
	"split's room":       inLoop(`data.name.split(',', 1000000) == []`),
	"matches":            `data.name.matches('(a*){1000}b')`,
	"matches often":      inLoop(`data.name.matches('(a|b)*[^a]')`),
	"pattern":            `'a'.matches(data.repeats)`,
	"pattern classes":    `'a'.matches(data.classes)`,
	"pattern folded":     `'a'.matches(data.folded)`,
	"patterns":           inLoop(`'a'.matches('^\\pL{20}' + string(j))`),
	"equal lists":        inLoop(`data.ids == data.ids`),
	"equal maps":         inLoop(`data.object == data.object`),
	"equal nested":       doubled + ` == ` + doubled,
	"equal optionals":    `optional.of(` + doubled + `).hasValue(` + doubled + `)`,
	"equal texts":        inLoop(`data.name == data.name.trim()`),
	"order":              inLoop(`data.long < data.longer`),
	"arithmetic":         inLoop(`data.long * data.longer / data.long > 0`),
	"small sums":         inLoop(`j * 19.9 > 0`),
	"endless number":     inLoop(`-data.endless + 1 > 0`),
	"round":              inLoop(`round(data.long, 2) > 0`),
	"loops":              inLoop(`true`),
	"loops on maps":      inLoop(`data.object.exists(k, true)`),
	"loops on texts":     inLoop(`data.name.all(c, true)`),
	"filters":            `data.ids.filter(i, data.ids.filter(j, data.no) == [])`,
	"maps":               `data.ids.map(i, data.ids.map(j, j))`,
	"literals":           `data.ids.map(i, data.ids.map(j, {'a': [i, j]}))`,
	"missing keys":       inLoop(`data.missing`),
	"failing filters":    `data.ids.exists(i, data.ids.filter(j, data.missing) == [])`,
	"failing maps":       `data.ids.exists(i, data.ids.map(j, data.no + 1) == [])`,
	"errors":             inLoop(`data.no + 1 > 0`),
	"long keys":          inLoop(`data.object[?data.name].hasValue()`),
	"keys":               inLoop(`{data.name: 1}.size() > 0`),
	"missing long keys":  inLoop(`data.object[data.name] == 1`),
	"repeated keys":      inLoop(`{data.name: 1, data.name: 2}.size() > 0`),
	"wrong types":        inLoop(`data.name.startsWith(data.deep)`),
	"wrong index":        inLoop(`data.ids[data.name] == 1`),
	"duration":           inLoop(`duration(data.digits) > duration('1s')`),
	"equal fractions":    inLoop(`data.prices == data.prices`),
	"whole in fractions": inLoop(`-1 in data.prices`),
	"joined lists":       `data.ids.map(i, data.ids + data.stock)`,
	"joined texts":       `data.ids.map(i, data.nearly + 'x')`,
	"size":               inLoop(`size(data.name) > 0`),
	"upperAscii":         `data.ids.map(i, data.name.upperAscii())`,
	"charAt":             inLoop(`data.name.charAt(1) == ''`),
	"quote":              `data.ids.map(i, strings.quote(data.name))`,
	"bytes":              `data.ids.map(i, string(bytes(data.name)))`,
	"int":                inLoop(`int(data.digits) > 0`),
	"timestamp":          inLoop(`timestamp(data.name) > timestamp(0)`),
	"time zones":         inLoop(`timestamp(0).getHours('Europe/Berlin') > 0`),
	"unwrap":             `[data.ids.map(i, optional.of(i))].exists(l, ` + inLoop(`l.unwrapOpt() == []`) + `)`,
	"message":            `google.protobuf.ListValue{values: ` + doubled + `}.size()`,
	"optional item":      `[?dyn(` + doubled + `)]`,
	"optional entry":     `{?"a": dyn(` + doubled + `)}`,
	"result":             doubled,
}

// nearlySpent has a hundredth left, which makes for a quick test.
func nearlySpent() *Budget {
	return &Budget{spent: cost{eventLimit.work * 99 / 100, eventLimit.memory * 99 / 100}}
}

func TestCostlyExpressionsAreRefused(t *testing.T) {
	for name, source := range costly {
		program, err := Compile(source, false)
		require.NoError(t, err, name)
		_, err = program.Eval(Scope{Data: large(), Budget: nearlySpent()})
		assert.ErrorIs(t, err, ErrTooCostly, name)
	}
}

// BenchmarkCostly measures how long each takes to be refused with a full budget, and what it allocates.
func BenchmarkCostly(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(costly)) {
		program, err := Compile(costly[name], false)
		require.NoError(b, err)
		scope := Scope{Data: large()}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := program.Eval(scope)
				require.ErrorIs(b, err, ErrTooCostly)
			}
		})
	}
}

func TestReasonableExpressionsOnLargeEventsFit(t *testing.T) {
	for source, want := range map[string]string{
		`size(data.text.replace('{name}', 'Ada Lovelace'))`:                                  `240000`,
		`data.text.replace('{name}', data.name, 1).size()`:                                   `239994`,
		`data.skus.join(', ').split(', ').size()`:                                            `10000`,
		`data.lines.filter(l, l.sku in data.skus).size()`:                                    `1000`,
		`data.skus.filter(s, s in data.object).size()`:                                       `0`,
		`data.lines.map(l, round(l.qty * l.price * 1.19, 2))[999]`:                           `71.04`,
		`data.prices.filter(p, p > 9990).size()`:                                             `10`,
		`data.ids.map(i, i + 1).filter(i, i % 2 == 0).size()`:                                `10000`,
		`data.lines.all(l, l.email.matches('^[a-z0-9._]{1,64}@[a-z.-]+\\.[a-z]{2,}$'))`:      `true`,
		`data.lines.map(l, '%d x %s at %.2f'.format([l.qty, l.sku, l.price]))[0]`:            `"3 x sku-00000 at 19.90"`,
		`data.lines.map(l, timestamp(l.at).getHours('+02:00'))[0]`:                           `2`,
		`data.lines.map(l, {'id': l.sku.upperAscii(), 'tags': l.tags + ['c']}).size()`:       `1000`,
		`[data.text.contains('{nome}'), data.text.matches('n[ou]me'), data.ids == data.ids]`: `[false,false,true]`,
		`data.text.lowerAscii().substring(0, 65536).indexOf('}')`:                            `5`,
	} {
		program, err := Compile(source, false)
		require.NoError(t, err, source)
		budget := new(Budget)
		value, err := program.Eval(Scope{Data: large(), Budget: budget})
		require.NoError(t, err, source)
		got, err := value.JSON()
		require.NoError(t, err, source)
		assert.Equal(t, want, string(got), source)
		assert.Less(t, budget.Used(), 0.5, source)
	}
}

func TestEachItemMaySearchHalfAThousandLines(t *testing.T) {
	data, err := Parse(json.RawMessage(listOf(500, func(i int) string { return fmt.Sprintf(`{"sku":"sku-%d"}`, i) })))
	require.NoError(t, err)
	program, err := Compile(`size(data.filter(line, line.sku == item.sku))`, true)
	require.NoError(t, err)
	items, err := data.List(500)
	require.NoError(t, err)
	budget := new(Budget)
	for _, item := range items[:25] {
		_, err := program.Eval(Scope{Data: data, Item: item, Budget: budget})
		require.NoError(t, err)
	}
	assert.Less(t, budget.Used(), 25.0/500)
}

func TestAnEventsExpressionsShareOneBudget(t *testing.T) {
	program, err := Compile(`data.name`, false)
	require.NoError(t, err)
	scope, given := Scope{Data: large(), Budget: new(Budget)}, 0
	for range 1000 {
		if _, err := program.Eval(scope); err == nil {
			given++
		}
	}
	assert.InDelta(t, 140, given, 10, "copies of 120 KB")
	assert.Equal(t, 1000-given, scope.Budget.Refusals())
}

// A new release of CEL may bring functions that the default price is too low for.
func TestEveryFunctionHasBeenPriced(t *testing.T) {
	assert.Len(t, environments()[true].Functions(), 84, "see that priceOf covers what is new, and add it to costly")
}
