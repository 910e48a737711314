package devtest

import (
	"fmt"
	"net/http"
	"regexp"

	"github.com/stretchr/testify/require"

	"spokesync/internal/platform"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/report/audience"
)

// Audience is what an operator is shown for a query, such as "brand=garden&by=form".
func (w *World) Audience(query string) (a audience.Audience) {
	w.T.Helper()
	w.Admin(http.MethodGet, "/audience?"+query, "").Expect(http.StatusOK).Into(&a)
	return a
}

// Confirm follows the link in the newest mail to an address, and presses the button.
func (w *World) Confirm(email string, headers ...string) {
	w.T.Helper()
	w.Drain()
	mails := slicex.Filter(w.HubSpot.Inbox(), func(mail platform.Mail) bool { return mail.To == email })
	require.NotEmpty(w.T, mails)
	link := regexp.MustCompile(`https://\S+/r/confirm\S+`).FindString(mails[len(mails)-1].Text)
	w.Do(http.MethodPost, link, "", headers...).Expect(http.StatusOK)
}

// Merge has HubSpot merge two contacts, and waits until that has been followed. It needs Options.Webhooks.
func (w *World) Merge(primary, secondary string) {
	w.T.Helper()
	w.AwaitWebhooks()
	_, err := w.HubSpot.Merge(primary, secondary)
	require.NoError(w.T, err)
	w.AwaitWebhooks()
}

// Move has a site's server change a person's address.
func (w *World) Move(from, to string) Answer {
	return w.Do(http.MethodPost, "/api/subscriptions/address", fmt.Sprintf(`{"email":%q,"newEmail":%q}`, from, to), w.Key(), FreshKey())
}

// Emit sends a flow event from the source shop, and returns its id.
func (w *World) Emit(eventType, externalID, data string) string {
	w.T.Helper()
	body := fmt.Sprintf(`{"source":"shop","event_type":%q,"external_id":%q,"data":%s}`, eventType, externalID, data)
	return w.Do(http.MethodPost, "/api/v1/events", body, w.Key()).Expect(http.StatusAccepted).Field("event_id")
}
