package forms_test

import (
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
)

func formSubmissions(t *testing.T, w *devtest.World, email string) int64 {
	t.Helper()
	if profile := w.Profile(email); profile != nil {
		return profile.Version
	}
	return 0
}

func TestAPlainFormIsTheSameRequestForAMinute(t *testing.T) {
	devtest.Run(t, devtest.Options{}, func(t *testing.T, w *devtest.World) {
		const zoe = "zoe@example.com"
		submit := func() {
			w.Do(http.MethodPost, "/forms/subscribe", "EMAIL=Zoe@example.com&consentText=Yes&Newsletter=on&submit=Go", "Referer: https://garden.example.com/a").Expect(http.StatusSeeOther)
		}
		submit()
		w.Wait(59 * time.Second)
		submit()
		assert.EqualValues(t, 1, formSubmissions(t, w, zoe))
		w.Wait(time.Second)
		submit()
		assert.EqualValues(t, 2, formSubmissions(t, w, zoe))

		w.Unsubscribe("garden", "newsletter", zoe)
		submit()
		w.Drain()
		assert.Len(t, w.HubSpot.Inbox(), 1, "after an opt-out it is a new request at once")
	})
}

func TestFormsThatSubscribeNobody(t *testing.T) {
	devtest.Run(t, devtest.Options{}, func(t *testing.T, w *devtest.World) {
		for more, status := range map[string]int{
			"product=newsletter&_gotcha=spam": http.StatusSeeOther, "newsletter=0": http.StatusBadRequest, "firstname=Unticked": http.StatusBadRequest,
			"product=<i>": http.StatusBadRequest, "choices[newsletter]=unsubscribed": http.StatusForbidden,
			"x=" + strings.Repeat("x", 64<<10): http.StatusRequestEntityTooLarge,
		} {
			answer := w.Do(http.MethodPost, "/forms/subscribe", "email=zoe@example.com&consent_text=Yes&"+more, "Origin: https://garden.example.com")
			assert.NotContains(t, answer.Expect(status).Body, "<i>")
		}
		assert.Zero(t, formSubmissions(t, w, "zoe@example.com"))
		assert.Contains(t, w.Do(http.MethodGet, "/forms/subscribe?site=kitchen.example.com", "").Expect(http.StatusOK).Body, `value="recipes"`)
		assert.Contains(t, w.Do(http.MethodGet, "/forms/subscribe?site=kitchen.example.com", "").Body, "First name")
	})
}

func TestAMultipartFormWithAnalytics(t *testing.T) {
	devtest.Run(t, devtest.Options{}, func(t *testing.T, w *devtest.World) {
		var body strings.Builder
		form := multipart.NewWriter(&body)
		for name, value := range map[string]string{
			"email": "zoe@example.com", "product": "newsletter", "consent_text": "Yes", "firstname": "Zoë", "analytics": "on", "utm_campaign": "autumn",
		} {
			require.NoError(t, form.WriteField(name, value))
		}
		require.NoError(t, form.Close())
		w.Do(http.MethodPost, "/forms/subscribe", body.String(), "Origin: https://garden.example.com", "Content-Type: "+form.FormDataContentType()).Expect(http.StatusSeeOther)
		w.Drain()
		contact, _ := w.HubSpot.Contact("zoe@example.com")
		assert.Equal(t, "Zoë", contact.Properties["firstname"])
		assert.Equal(t, "autumn", contact.Properties["first_signup_campaign"])
	})
}
