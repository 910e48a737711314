package forms

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
)

func FuzzForm(f *testing.F) {
	const encoded = "application/x-www-form-urlencoded"
	f.Add(encoded, "Email=Mira%40example.com&choices[News]=on&consent_text=Yes&firstname=Mira&analytics=1&utm_campaign=autumn")
	f.Add(encoded, "email=mira%40example.com&choices.news=unsubscribed&product=offers&consent_text=Yes")
	f.Add("multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"email\"\r\n\r\nmira@example.com\r\n--b--\r\n")
	products, _ := new(catalog.Catalog).Next(&config.Config{Brands: []config.Brand{{ID: "a", Fields: []string{"firstname"}, Products: map[string]config.Product{"news": {}, "offers": {}}}}}, 1, time.Time{})
	brand := products.Brand("a")
	f.Fuzz(func(t *testing.T, contentType, body string) {
		r := httptest.NewRequest(http.MethodPost, "/forms/subscribe", strings.NewReader(body))
		r.Header.Set("Content-Type", contentType)
		fields, err := readForm(httptest.NewRecorder(), r)
		if err != nil {
			return
		}
		request, err := fields.request(brand)
		if err != nil || request.Check(brand, consent.Visitor, time.Now()) != nil {
			return
		}
		require.NotEmpty(t, request.Evidence.Text)
		require.NotEmpty(t, request.Choices)
		for product, choice := range request.Choices {
			require.Contains(t, brand.Products, product)
			require.Equal(t, consent.Subscribed, choice, "anyone can forge a form")
		}
	})
}
