package spreadsheet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/platform/spreadsheet"
)

func TestOnlyWhatASpreadsheetWouldChangeIsGuarded(t *testing.T) {
	for text, cell := range map[string]string{
		"Zoë": "Zoë", "1984@example.com": "1984@example.com", "may5@example.com": "may5@example.com", "it's": "it's",
		"=1+1": "'=1+1", "-2@example.com": "'-2@example.com", "00123": "'00123", "2026-01": "'2026-01", "'t Hooft": "''t Hooft",
		"a;=1": "a;'=1", "a;'=1": "a;''=1",
	} {
		assert.Equal(t, cell, spreadsheet.Guard(text))
	}
	assert.Equal(t, "'t Hooft", spreadsheet.Unguard("'t Hooft"), "another tool's file has no guards")
}

func FuzzUnguardUndoesGuard(f *testing.F) {
	for _, text := range []string{"", "'", "''=", "\t=1", " ;\"'-x\n@y", "1;=a@b", "TRUE", "1\t=@"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		assert.Equal(t, text, spreadsheet.Unguard(spreadsheet.Guard(text)))
	})
}
