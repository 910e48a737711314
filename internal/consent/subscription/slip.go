package subscription

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// commonDomains are the large mail providers of the seven languages' countries, the largest first.
var commonDomains = strings.Fields(`
	gmail.com hotmail.com yahoo.com outlook.com icloud.com googlemail.com protonmail.com live.com aol.com comcast.net verizon.net
	hotmail.co.uk yahoo.co.uk btinternet.com
	web.de gmx.de gmx.net t-online.de freenet.de hotmail.de yahoo.de outlook.de posteo.de bluewin.ch
	orange.fr wanadoo.fr laposte.net free.fr hotmail.fr yahoo.fr outlook.fr
	hotmail.es yahoo.es outlook.es telefonica.net
	libero.it virgilio.it tiscali.it alice.it hotmail.it yahoo.it outlook.it
	ziggo.nl kpnmail.nl planet.nl hotmail.nl telenet.be skynet.be
	sapo.pt yahoo.com.br uol.com.br`)

// lookalikes are real providers that are one letter from a common one.
var lookalikes = []string{"mail.com", "email.com", "ymail.com", "cloud.com"}

// slipsOfEndings are endings that nobody means after a common provider's name. Others, such as .be
// for .de, are one letter off as well, but may be that provider in another country.
var slipsOfEndings = map[string][]string{"com": {"co", "cm", "om", "cim", "con", "cpm", "vom", "xom", "cmo", "ocm", "comm", "coom"}, "net": {"ne", "nte", "ner"}}

// shortestGuessedName keeps aon.com from being taken for aol.com. In a shorter name, only two
// swapped letters count as a slip.
const shortestGuessedName = 5

// Correction returns the address that was probably meant, if the one typed has a likely slip in a
// common domain, as in sam@gmial.com. Otherwise it returns nothing.
func Correction(typed string) string {
	local, domain, _ := strings.Cut(strings.ToLower(strings.TrimSpace(typed)), "@")
	if local == "" || len(typed) > maxAddressBytes || slices.Contains(commonDomains, domain) || slices.Contains(lookalikes, domain) {
		return ""
	}
	for _, common := range commonDomains {
		if isSlipOf(domain, common) {
			corrected, _ := ParseAddress(local + "@" + common) // it is empty if the rest is no address either
			return corrected
		}
	}
	return ""
}

func isSlipOf(typed, common string) bool {
	name, ending, _ := strings.Cut(strings.ReplaceAll(typed, ",", "."), ".")
	commonName, commonEnding, _ := strings.Cut(common, ".")
	switch {
	case name == commonName:
		return ending == commonEnding || slices.Contains(slipsOfEndings[commonEnding], ending)
	case ending != commonEnding:
		return typed == commonName+commonEnding // the dot is missing
	case swapsTwoLetters(name, commonName):
		return true
	default:
		return len(commonName) >= shortestGuessedName && levenshtein.ComputeDistance(name, commonName) == 1
	}
}

func swapsTwoLetters(typed, meant string) bool {
	for i := range len(meant) - 1 {
		if typed == meant[:i]+meant[i+1:i+2]+meant[i:i+1]+meant[i+2:] {
			return true
		}
	}
	return false
}
