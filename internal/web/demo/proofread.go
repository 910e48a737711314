package demo

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/problem"
	"spokesync/internal/web/view"
	"spokesync/internal/wording"
)

// proofs is the page that shows all of one brand's samples in one language.
type proofs struct {
	Brands    []config.Brand
	Brand     string
	Languages []wording.Language
	// Asked is the language that was chosen, if any, and Language the one that is shown.
	Asked, Language wording.Language
	Samples         []sample
	Texts           map[string]string
}

// chosen returns the form of the brand and language that a request names. The defaults are the
// first brand and its own language.
func (d Demo) chosen(r *http.Request) (*config.Config, view.FormSpec, error) {
	cfg, known, err := d.published(r)
	if err != nil {
		return nil, view.FormSpec{}, err
	}
	id, tag := r.URL.Query().Get("brand"), r.URL.Query().Get("language")
	brand, found := cfg.Brand(cmp.Or(id, cmp.Or(cfg.BrandIDs()...)))
	if !found {
		return nil, view.FormSpec{}, problem.New(problem.NotFound, "unknown_brand", "The brand must be one of ["+strings.Join(cfg.BrandIDs(), ", ")+"].")
	}
	language := wording.LanguageOf(tag)
	if tag != "" && language == "" {
		return nil, view.FormSpec{}, problem.New(problem.NotFound, "unknown_language", "The language must be one of "+wording.LanguageList()+".")
	}
	return cfg, view.WholeForm(brand, cmp.Or(brand.Hosts...), language, known), nil
}

func (d Demo) showProofs(w http.ResponseWriter, r *http.Request) error {
	cfg, spec, err := d.chosen(r)
	if err != nil {
		return err
	}
	samples, err := samplesOf(spec)
	if err != nil {
		return err
	}
	words := spec.Brand.Words(spec.Language)
	return show(w, "proofs", proofs{
		Brands: cfg.Brands, Brand: spec.Brand.ID, Languages: wording.Languages, Asked: spec.Language, Language: words.Language,
		Samples: samples, Texts: spec.Texts(),
	})
}

func (d Demo) showSample(w http.ResponseWriter, r *http.Request) error {
	_, spec, err := d.chosen(r)
	if err != nil {
		return err
	}
	samples, err := samplesOf(spec)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(samples, func(s sample) bool { return s.Name == r.PathValue("sample") })
	if i < 0 {
		return problem.New(problem.NotFound, "not_found", "There is no such sample. /demo/proofread lists them all.")
	}
	// A sample runs no script, and its buttons do nothing.
	write(w, samples[i].contentType, "default-src 'none'; img-src * data:; style-src 'unsafe-inline'; form-action 'none'", samples[i].body)
	return nil
}
