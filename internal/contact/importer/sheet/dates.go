package sheet

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var errAmbiguous = errors.New("could be day first or month first: give --date-order dmy or --date-order mdy")

// Days are written with single spaces for their punctuation, and clocks without any.
var (
	plainDays = []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2 Jan 06", "Mon 2 Jan 2006", "Monday January 2 2006"}
	dayFirst  = []string{"2 1 2006", "2 1 06"}
	dayLast   = []string{"1 2 2006", "1 2 06"}
	clocks    = []string{"", "15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	offsets   = []string{"", "Z07:00", "Z0700", "Z07"}

	dayAndClock = regexp.MustCompile(`(?s)^(.*?)T?(\d{1,2}:\d\d.*)?$`)
	dayMarks    = strings.NewReplacer("/", " ", "-", " ", ".", " ", ",", " ")
	zoneNames   = strings.NewReplacer("UTC+", "+", "UTC-", "-", "GMT+", "+", "GMT-", "-", "UTC", "Z", "GMT", "Z")

	// Five digits are the years 1927 to 2173, and can be no year or date without separators.
	serialDate = regexp.MustCompile(`^[1-9]\d{4}([.,]\d+)?$`)
)

// parseDate returns the zero time for an empty cell.
func parseDate(column, cell, order string, zone *time.Location) (time.Time, error) {
	if cell == "" {
		return time.Time{}, nil
	} else if serialDate.MatchString(cell) {
		return fromSerial(cell, zone), nil
	}
	parts := dayAndClock.FindStringSubmatch(strings.ToUpper(cell))
	day := strings.Join(strings.Fields(dayMarks.Replace(parts[1])), " ")
	clock := zoneNames.Replace(strings.Join(strings.Fields(parts[2]), ""))
	if at, ok := parseAs(plainDays, day, clock, zone); ok {
		return at, nil
	}
	dmy, isDMY := parseAs(dayFirst, day, clock, zone)
	mdy, isMDY := parseAs(dayLast, day, clock, zone)
	switch {
	case isDMY && isMDY && order == "" && !dmy.Equal(mdy):
		return time.Time{}, fmt.Errorf("the date %q %w", cell, errAmbiguous)
	case isDMY && order != "mdy":
		return dmy, nil
	case isMDY && order != "dmy":
		return mdy, nil
	case isDMY || isMDY:
		return time.Time{}, fmt.Errorf("%s: %q is no date with --date-order %s", column, cell, order)
	}
	return time.Time{}, fmt.Errorf("%s: %q is not a date such as 2026-01-31 or 2026-01-31T09:30:00Z", column, cell)
}

// fromSerial reads what a spreadsheet saves for a date that has lost its format: days since 30 December 1899.
func fromSerial(cell string, zone *time.Location) time.Time {
	serial, _ := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64) // it has matched serialDate
	days, part := math.Modf(serial)
	return time.Date(1899, time.December, 30+int(days), 0, 0, int(math.Round(part*24*60*60)), 0, zone).UTC()
}

func parseAs(dayLayouts []string, day, clock string, zone *time.Location) (time.Time, bool) {
	for _, dayLayout := range dayLayouts {
		if _, err := time.Parse(dayLayout, day); err != nil {
			continue
		}
		for _, offset := range offsets {
			for _, clockLayout := range clocks {
				if at, err := time.ParseInLocation(dayLayout+"|"+clockLayout+offset, day+"|"+clock, zone); err == nil {
					return at.UTC(), true
				}
			}
		}
	}
	return time.Time{}, false
}
