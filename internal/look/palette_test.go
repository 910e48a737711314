package look_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/config"
	"spokesync/internal/look"
)

// luminance follows WCAG's definition, and shares no code with the palette.
func luminance(hex string) (sum float64) {
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		n, _ := strconv.ParseUint(hex[1+2*i:3+2*i], 16, 8)
		if c := float64(n) / 255; c <= 0.04045 {
			sum += weight * c / 12.92
		} else {
			sum += weight * math.Pow((c+0.055)/1.055, 2.4)
		}
	}
	return sum
}

func TestTextIsReadableOnAnyColour(t *testing.T) {
	const quietInk, wrongInk = "#545b62", "#a4161a" // as in the pages' stylesheet
	for n := range 1 << 12 {
		p := look.PaletteOf(config.Color(fmt.Sprintf("#%03x", n)))
		for _, pair := range [][2]string{{p.OnAccent, p.Accent}, {p.Strong, "#ffffff"}, {p.Strong, p.Tint}, {quietInk, p.Tint}, {wrongInk, p.Tint}} {
			a, b := luminance(pair[0])+0.05, luminance(pair[1])+0.05
			require.GreaterOrEqual(t, max(a, b)/min(a, b), 4.5, "%v of %+v", pair, p)
		}
	}
	assert.Equal(t, "#0a7d55", look.PaletteOf("0A7D55").Accent)
}
