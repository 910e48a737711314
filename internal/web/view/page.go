// Package view draws every page that a subscriber sees, in their brand's language and look.
// Packages forms and pages decide what to show, and package demo shows samples of all of it.
//
// Start at [Page]. messages.go has the pages that only say something, form.go the sign-up form,
// and preferences.go the preference page. A template holds no words of its own: a test sees to that.
package view

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"spokesync/internal/look"
)

var (
	//go:embed *.html
	markup embed.FS
	// Stylesheet is what every page is styled with, beside its brand's colours.
	//go:embed page.css
	Stylesheet string

	// Parsing waits for the first page, to keep it out of a sign-up's cold start.
	templates = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(markup, "*.html")) })
)

// Page is one page, with its parts in the order in which they are shown. Most are optional.
type Page struct {
	look.Look
	Heading, Lead string
	Products      []look.Product
	Form          *Form
	Preferences   *Preferences
	AsksToConfirm bool
	Aside         string

	// Mark is set on a page that a signed link leads to. Its buttons send it along, as the field
	// MarkField, which tells a press of theirs from any other POST to the link.
	Mark string
}

// MarkField is the name under which a page's buttons send its Mark.
const MarkField = "page"

// Title is what the browser's tab says.
func (p Page) Title() string {
	if strings.Contains(p.Heading, p.Brand) {
		return p.Heading
	}
	return p.Heading + " · " + p.Brand
}

// Colors declares a palette for the stylesheet.
func Colors(p look.Palette) template.CSS {
	return template.CSS(fmt.Sprintf("--accent:%s;--on-accent:%s;--strong:%s;--tint:%s", p.Accent, p.OnAccent, p.Strong, p.Tint)) // computed, never typed
}

// Style is the whole of the page's CSS.
func (p Page) Style() template.CSS {
	return ":root{" + Colors(p.Palette) + "}\n" + template.CSS(Stylesheet)
}

// policy is the page's Content-Security-Policy. Only a form may run a script, and a site may frame
// it. It has no form-action, which browsers would apply to the redirect to a thanks_url as well.
func (p Page) policy() string {
	sum := sha256.Sum256([]byte(p.Style()))
	policy := "default-src 'none'; base-uri 'none'; img-src * data:; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	if p.Form != nil {
		policy += "; script-src 'self'; connect-src 'self'"
	}
	if p.Mark != "" {
		policy += "; form-action 'self'; frame-ancestors 'none'"
	}
	return policy
}

// HTML returns the whole page.
func (p Page) HTML() (template.HTML, error) { return p.execute("page.html") }

// FormHTML returns the page's form alone.
func (p Page) FormHTML() (template.HTML, error) { return p.execute("form") }

func (p Page) execute(name string) (template.HTML, error) {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name, p); err != nil {
		return "", fmt.Errorf("draw a page: %w", err)
	}
	return template.HTML(html.String()), nil // the template has escaped it
}

// Show answers with the page.
func (p Page) Show(w http.ResponseWriter, status int) error {
	html, err := p.HTML()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Language", string(p.Language))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", p.policy())
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(html)) // only a reader who has gone can make it fail
	return nil
}
