package subscription

import (
	"slices"
	"strings"
)

// A site's own form may send a checkbox's usual values, or a word of the visitor's language.
var (
	wordsForYes = []string{"true", "on", "1", "y", "yes", "ja", "oui", "sí", "sì", "si", "sim"}
	wordsForNo  = []string{"false", "off", "0", "n", "no", "nein", "non", "nee", "não", "nao"}
)

// MeansNo reports whether a form's value is a word for no.
func MeansNo(value string) bool { return slices.Contains(wordsForNo, strings.ToLower(value)) }

func meansYes(value string) bool { return slices.Contains(wordsForYes, strings.ToLower(value)) }

// YesOrNo reads the values that a form sent for one yes/no field. Any one yes is enough, since
// frameworks send a hidden "no" before or after a ticked box. For the same reason a no counts
// only if nothing else came with it. Other words are no answer.
func YesOrNo(values []string) (yes, answered bool) {
	yes = slices.ContainsFunc(values, meansYes)
	onlyNo := len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return !MeansNo(value) })
	return yes, yes || onlyNo
}
