package look

import (
	"github.com/lucasb-eyer/go-colorful"

	"spokesync/internal/config"
)

// Palette is the colours that follow from a brand's one colour, as #rrggbb.
type Palette struct {
	// Accent is the brand's colour as it is, for buttons. OnAccent is the text on it.
	Accent, OnAccent string
	// Strong is the brand's colour, darkened as far as text needs on white and on Tint.
	Strong string
	// Tint is a trace of the brand's colour, for backgrounds.
	Tint string
}

// leastContrast is a little over the 4.5 that WCAG asks of text, to allow for rounding to #rrggbb.
const leastContrast = 4.6

var (
	white, black = colorful.Color{R: 1, G: 1, B: 1}, colorful.Color{}
	// slate is for a brand without a colour. It goes with any site.
	slate = colorful.Color{R: 0.2, G: 0.25, B: 0.3}
)

// PaletteOf returns colours in which text is readable, whatever the brand's colour is.
func PaletteOf(color config.Color) Palette {
	accent, err := colorful.Hex(color.Hex())
	if err != nil {
		accent = slate
	}
	// On any colour, the better of black and white has a contrast of at least 4.58.
	onAccent := white
	if contrast(black, accent) > contrast(white, accent) {
		onAccent = black
	}
	tint := white.BlendRgb(accent, 0.07)
	strong := accent
	for contrast(strong, tint) < leastContrast {
		strong = strong.BlendRgb(black, 0.05)
	}
	return Palette{Accent: accent.Hex(), OnAccent: onAccent.Hex(), Strong: strong.Hex(), Tint: tint.Hex()}
}

// contrast is WCAG's ratio between two colours, from 1 to 21.
func contrast(a, b colorful.Color) float64 {
	_, luminanceA, _ := a.Xyz()
	_, luminanceB, _ := b.Xyz()
	return (max(luminanceA, luminanceB) + 0.05) / (min(luminanceA, luminanceB) + 0.05)
}
