package mail

import (
	_ "embed"
	"fmt"
	htmltemplate "html/template"
	"strings"
	"sync"
	texttemplate "text/template"
	"time"
	"unicode"

	"spokesync/internal/link"
	"spokesync/internal/look"
	"spokesync/internal/platform"
)

var (
	//go:embed confirmation.html
	confirmationHTML string
	//go:embed confirmation.txt
	confirmationText string

	asHTML = sync.OnceValue(func() *htmltemplate.Template {
		return htmltemplate.Must(htmltemplate.New("html").Parse(confirmationHTML))
	})
	asText = sync.OnceValue(func() *texttemplate.Template {
		return texttemplate.Must(texttemplate.New("text").Parse(confirmationText))
	})
)

// Confirmation words the mail that asks a person to confirm some products. Its caller adds the
// addresses. It holds nothing that was typed into a form, so that a stranger cannot use it to
// send words of their own.
func Confirmation(l look.Look, products []look.Product, url string) (platform.Mail, error) {
	content := struct {
		look.Look
		Products []look.Product
		URL      string
		Days     int
	}{l, products, url, int(link.Confirm.Lifetime() / (24 * time.Hour))}
	var html, text strings.Builder
	if err := asHTML().Execute(&html, content); err != nil {
		return platform.Mail{}, fmt.Errorf("write the mail in HTML: %w", err)
	}
	if err := asText().Execute(&text, content); err != nil {
		return platform.Mail{}, fmt.Errorf("write the mail in plain text: %w", err)
	}
	return platform.Mail{FromName: oneLine(l.Brand), Subject: oneLine(l.Text("mail.subject")), Text: text.String(), HTML: html.String()}, nil
}

// oneLine makes text fit for a header, in which a line break would begin another.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
