package sheet_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/contact/importer/sheet"
)

// readEvents describes each line of a file, and then the error that ended it, if any did.
func readEvents(file string, options sheet.EventOptions) (lines []string) {
	options.Zone = time.UTC
	reader, err := sheet.OpenEvents(strings.NewReader(file), options)
	for err == nil {
		var line sheet.EventLine
		if line, err = reader.Next(); line.Refusal != "" {
			lines = append(lines, fmt.Sprintf("%d: %s", line.Number, line.Refusal))
		} else if e := line.Envelope; err == nil {
			lines = append(lines, fmt.Sprintf("%s %s %s %s %s", e.Source, e.EventType, e.ExternalID, e.OccurredAt.Format("Jan2"), e.Data))
		}
	}
	if !errors.Is(err, io.EOF) {
		lines = append(lines, err.Error())
	}
	return lines
}

var export = sheet.EventOptions{Source: "erp", Type: "saved", ID: "no"}

func TestOneEventHoweverItIsSaved(t *testing.T) {
	const want = `erp saved 007 Mar31 {"first_name":"Zoë & <b>","source":"web"}`
	for _, file := range []string{
		"source,event_type,external_id,occurred_at,first_name,data.source\nerp,saved,007,2026-03-31T00:00:00Z,Zoë & <b>,web",
		"\ufeffOrders\r\n\r\nSOURCE;Event Type;External ID;Occurred At;First Name;data.source;Empty;\r\n;;;\r\nerp; saved ;007;31.03.2026;Zoë & <b>;web;;\r\n",
		"source\tevent_type\texternal_id\toccurred_at\tdata\nerp\tsaved\t007\t46112\t" + `"{""first_name"": ""Zoë & <b>"", ""source"": ""web""}"`,
		"\n" + `{"source": "erp", "event_type": "saved", "external_id": "007", "occurred_at": "2026-03-31T00:00:00Z", "data": {"first_name": "Zoë & <b>", "source": "web"}}` + "\r\n\n",
	} {
		assert.Equal(t, []string{want}, readEvents(file, sheet.EventOptions{}), file)
	}
	assert.Equal(t, []string{`erp saved 7 Jan1 {"SKU":"a","firstName":"b","no":"7","source":"web"}`},
		readEvents("No.,Source,data.SKU,firstName\nNo.,Source,data.SKU,firstName\n7,web,a,b", export))
	assert.Equal(t, []string{`erp saved 9007199254740993 Jan1 {"no":9007199254740993,"source":"web"}`},
		readEvents(`{"no": 9007199254740993, "source": "web"}`, export))
}

func TestFaultsInAFileOfEvents(t *testing.T) {
	const good = `erp saved 1 `
	for file, want := range map[string][]string{
		"no,occurred_at\n,2026-01-01\n2,01/02/2026\n8.20983E+17,\n3,,x\n1,": {
			"2: external_id: is required", "3: the date", "4: a spreadsheet has rounded", "5: cell 3 has no heading", good,
		},
		"{\n\n[]\n{}\n{\"no\": \"\xff\"}\n" + `{"no": "` + strings.Repeat("x", 600<<10) + "\"}\n" + `{"no": 1}`: {
			"1: the line is not", "3: the line is not", "4: the line has no field no", "5: the file is not UTF-8", "6: the line is over", good,
		},
		"# saved today\n{\"no\": NaN}\n{\"no\": 1}": {"1: the line is not", "2: the line is not one whole JSON object: at byte 8", good},
		"no,name\n1,a\n2,\"b\n3,c":                  {good, "line 3: "},
		"no,Name,NAME\n":                            {`the columns "Name" and "NAME" are both name`},
		"id,name\n1,a":                              {"the file is not JSON Lines, and no header row has the column no"},
		"[\n {\"no\": 1}]":                          {"the file is one JSON list"},
		" \n":                                       {"the file is empty"},
	} {
		lines := readEvents(file, export)
		for i := range min(len(lines), len(want)) {
			lines[i] = lines[i][:min(len(lines[i]), len(want[i]))]
		}
		assert.Equal(t, want, lines)
	}
	assert.Equal(t, []string{"the file does not say its events' source: give --source"}, readEvents("external_id\n1", sheet.EventOptions{}))
}
