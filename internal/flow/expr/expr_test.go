package expr

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func evaluate(t *testing.T, source string) (string, error) {
	data, err := Parse(json.RawMessage(`{"id":123456789012345678901234567890,"price":19.90,"qty":3,"zip":"007","none":null,"huge":1e999999999,
		"tags":["a",1.50],"long":"` + strings.Repeat("x", 40_000) + `","many":[` + strings.Repeat("1,", 999) + `1]}`))
	require.NoError(t, err)
	program, err := Compile(source, false)
	require.NoError(t, err, source)
	value, err := program.Eval(Scope{Data: data})
	if err != nil {
		return "", err
	}
	written, err := value.JSON()
	return string(written), err
}

func TestAnAbsentValueIsLeftOutOfAMapAndNullInAList(t *testing.T) {
	got, err := evaluate(t, `{"zip": data.?zip, "city": data.?city, "both": [data.?zip, data.?city]}`)
	require.NoError(t, err)
	assert.JSONEq(t, `{"zip":"007","both":["007",null]}`, got)
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	for source, want := range map[string]string{
		`data.id`:                                            `123456789012345678901234567890`,
		`{"p": data.price, "t": data.tags}`:                  `{"p":19.90,"t":["a",1.50]}`,
		`string(data.id) + "/" + data.zip`:                   `"123456789012345678901234567890/007"`,
		`data.qty * data.price`:                              `59.7`,
		`0.1 + 0.2`:                                          `0.3`,
		`-data.price`:                                        `-19.90`,
		`1999 / 100.0`:                                       `19.99`,
		`1999 / 100`:                                         `19`,
		`round(data.price / 3, 2)`:                           `6.63`,
		`data.id + 1 > data.id`:                              `true`,
		`[19 < data.price, 19.9 == data.price]`:              `[true,true]`,
		`data.price in [19.9]`:                               `true`,
		`int(data.price)`:                                    `19`,
		`"%.1f".format([data.price])`:                        `"19.9"`,
		`data.none == null && data.qty != "3"`:               `true`,
		`data.?missing.orValue("x")`:                         `"x"`,
		`size(data.many.map(n, n + 1))`:                      `1000`,
		`data.many.filter(n, n > 1)`:                         `[]`,
		`data.many.exists_one(n, n == 1)`:                    `false`,
		`timestamp("2026-03-31T00:00:00Z") + duration("1h")`: `"2026-03-31T01:00:00Z"`,
	} {
		got, err := evaluate(t, source)
		assert.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
}

func TestWhatIsAbsentIsToldFromWhatFails(t *testing.T) {
	for _, source := range []string{`data.missing`, `data.none.deeper`, `data.?missing`, `data.missing * 2`} {
		_, err := evaluate(t, source)
		assert.ErrorIs(t, err, ErrAbsent, source)
	}
	for source, want := range map[string]string{
		`data.zip + 1`:                "does not take string and int",
		`data.price / 0`:              "division by zero",
		`data.huge * data.huge`:       "does not take",
		`data.long + data.long`:       "joins at most",
		`data.many.map(n, data.long)`: "too costly",
		`["%s%s".format([data.long, data.long])].map(s, [s, s, s, s, s, s, s, s]).map(l, [l, l])`: "more than 1024 KB",
		`data.many.map(a, data.many.map(b, a + b)).size()`:                                        "too costly",
	} {
		_, err := evaluate(t, source)
		assert.ErrorContains(t, err, want, source)
		assert.NotErrorIs(t, err, ErrAbsent, source)
	}
}
