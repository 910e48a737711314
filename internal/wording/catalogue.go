package wording

import (
	"embed"
	"sync"

	"github.com/goccy/go-yaml"
	"github.com/nicksnyder/go-i18n/v2/i18n"
	"golang.org/x/text/language"
)

//go:embed catalogue/*.yaml
var files embed.FS

// catalogue is the built-in texts of one language.
type catalogue struct {
	localizer *i18n.Localizer
	// texts has them by key. A text that depends on a number is there twice, as KEY.one and KEY.other.
	texts map[string]string
}

// The endings of the keys of a text that depends on a number. All seven languages have these two forms.
const singular, plural = ".one", ".other"

// catalogues reads each language when it is first needed, which keeps them all out of a cold start.
var catalogues = func() map[Language]func() *catalogue {
	all := map[Language]func() *catalogue{}
	for _, l := range Languages {
		all[l] = sync.OnceValue(func() *catalogue { return readCatalogue(l) })
	}
	return all
}()

func readCatalogue(l Language) *catalogue {
	// Each language is its bundle's only one, so a missing text cannot fall back to English unnoticed.
	bundle := i18n.NewBundle(language.Make(string(l)))
	bundle.RegisterUnmarshalFunc("yaml", yaml.Unmarshal)
	file, err := bundle.LoadMessageFileFS(files, "catalogue/"+string(l)+".yaml")
	if err != nil {
		panic(err) // the files are our own, and a test reads them all
	}
	c := &catalogue{localizer: i18n.NewLocalizer(bundle), texts: map[string]string{}}
	for _, m := range file.Messages {
		if m.One == "" {
			c.texts[m.ID] = m.Other
		} else {
			c.texts[m.ID+singular], c.texts[m.ID+plural] = m.One, m.Other
		}
	}
	return c
}
