// Package demo is the pages under /demo, which only spokesync dev serves: a site with the forms of
// the default connector's brands, and every page and mail of a brand for proofreading.
//
// Start at [Demo.Register]. samples.go lists what there is to proofread.
package demo

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"sync"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/store"
	"spokesync/internal/web/api"
	"spokesync/internal/web/view"
	"spokesync/internal/wording"
)

var (
	//go:embed demo.html
	markup    string
	templates = sync.OnceValue(func() *template.Template {
		stylesheet := func() template.CSS { return template.CSS(view.Stylesheet) }
		return template.Must(template.New("").Funcs(template.FuncMap{"stylesheet": stylesheet}).Parse(markup))
	})
)

// Demo serves the pages.
type Demo struct {
	Store *store.Store
	Log   *slog.Logger
}

// Register adds the routes.
func (d Demo) Register(mux *http.ServeMux) {
	mux.Handle("GET /demo", api.Serve(d.Log, d.showSite))
	mux.Handle("GET /demo/proofread", api.Serve(d.Log, d.showProofs))
	mux.Handle("GET /demo/proofread/{sample}", api.Serve(d.Log, d.showSample))
}

// published reads the default connector's config, and what is known of its fields.
func (d Demo) published(r *http.Request) (*config.Config, map[string]connector.Field, error) {
	_, cfg, err := connector.NewDirectory(d.Store).Active(r.Context(), connector.Default)
	if err != nil {
		return nil, nil, err
	}
	known, err := connector.GetFields(r.Context(), d.Store, connector.Default)
	return cfg, known, err
}

// site is one brand on the demo site, with its form twice.
type site struct {
	ID, Name, Host  string
	Language        wording.Language
	Colors          template.CSS
	Scripted, Plain template.HTML
}

func (d Demo) showSite(w http.ResponseWriter, r *http.Request) error {
	cfg, known, err := d.published(r)
	if err != nil {
		return err
	}
	var sites []site
	for _, brand := range cfg.Brands {
		if !brand.IsEnabled() || len(brand.Hosts) == 0 || len(brand.Products) == 0 {
			continue
		}
		spec := view.WholeForm(&brand, brand.Hosts[0], "", known)
		page := spec.Page()
		s := site{ID: brand.ID, Name: page.Brand, Host: spec.Host, Language: page.Language, Colors: view.Colors(page.Palette)}
		if s.Scripted, err = sitesForm(spec, view.ScriptStays); err != nil {
			return err
		}
		if s.Plain, err = sitesForm(spec, ""); err != nil {
			return err
		}
		sites = append(sites, s)
	}
	return show(w, "site", sites)
}

// sitesForm draws a form as a site might have it on a page of its own.
func sitesForm(spec view.FormSpec, script view.Script) (template.HTML, error) {
	spec.IDPrefix = fmt.Sprintf("%s-%s-", spec.Brand.ID, script)
	page := spec.Page()
	page.Form.Script, page.Form.AsksAnalytics = script, script != ""
	return page.FormHTML()
}

func show[T any](w http.ResponseWriter, name string, data T) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, data); err != nil {
		return fmt.Errorf("draw the page %s: %w", name, err)
	}
	write(w, "text/html", "default-src 'self'; style-src 'unsafe-inline'; base-uri 'none'", page.String())
	return nil
}

func write(w http.ResponseWriter, contentType, policy, body string) {
	w.Header().Set("Content-Type", contentType+"; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", policy)
	_, _ = w.Write([]byte(body)) // only a reader who has gone can make it fail
}
