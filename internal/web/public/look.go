package public

import (
	"cmp"
	"context"
	"net/http"

	"spokesync/internal/config"
	"spokesync/internal/look"
	"spokesync/internal/wording"
)

// BrandAt returns the brand of a host, enabled or not, for the look of a page. It returns nil if
// there is none or the table does not answer: the page is then shown without.
func (a *API) BrandAt(ctx context.Context, host string) *config.Brand {
	_, _, brand, _ := a.Directory.Site(ctx, host)
	return brand
}

// AskedLanguage is the one in a request's ?language=, if we have it.
func AskedLanguage(r *http.Request) wording.Language {
	return wording.LanguageOf(r.URL.Query().Get("language"))
}

// LookOf returns the look of a brand, in the language of a request's ?language= if it has one.
// Without a brand, the page speaks the browser's language.
func LookOf(r *http.Request, brand *config.Brand, host string) look.Look {
	asked := AskedLanguage(r)
	if brand == nil {
		return look.Plain(cmp.Or(asked, wording.Preferred(r.Header.Get("Accept-Language"))))
	}
	return look.Of(brand, asked, host)
}
