package devtest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"spokesync/internal/consent"
	"spokesync/internal/contact/lookup"
	"spokesync/internal/event"
	"spokesync/internal/platform"
	"spokesync/internal/store"
)

// TryLookup asks for an address, whatever the answer.
func (w *World) TryLookup(email string) Answer {
	return w.Admin(http.MethodPost, "/contacts/lookup", fmt.Sprintf(`{"email":%q}`, email))
}

// Lookup is what an operator is shown of an address.
func (w *World) Lookup(email string) (p lookup.Person) {
	w.T.Helper()
	w.TryLookup(email).Expect(http.StatusOK).Into(&p)
	return p
}

// Reasons are the codes of why a person would not get mail, less the one that every new contact has.
func (w *World) Reasons(email string) (codes []string) {
	w.T.Helper()
	for _, reason := range w.Lookup(email).Reasons {
		if reason.Code != "not_marketing_contact" {
			codes = append(codes, reason.Code)
		}
	}
	return codes
}

// Erase asks for a contact to be erased.
func (w *World) Erase(key string) Answer {
	return w.Admin(http.MethodDelete, "/contacts/"+key, "")
}

// PlacesOf lists the table's items and the archive's objects that hold a text.
func (w *World) PlacesOf(text string) (found []string) {
	w.Table.Each(func(item platform.Item) {
		if strings.Contains(fmt.Sprint(item.Key, item.Indexed, w.textOf(item)), text) {
			found = append(found, fmt.Sprint(item.Key, string(item.Data)))
		}
	})
	keys, err := w.Env.Blobs.List(w.T.Context(), "", "", 1000)
	require.NoError(w.T, err)
	for _, key := range keys {
		data, err := w.Env.Blobs.Get(w.T.Context(), key)
		require.NoError(w.T, err)
		if bytes.Contains(data, []byte(text)) {
			found = append(found, "object "+key)
		}
	}
	return found
}

// textOf unpacks an item that the store has compressed, which is a JSON string of gzip in base64.
func (w *World) textOf(item platform.Item) string {
	var packed []byte
	if !bytes.HasPrefix(item.Data, []byte(`"`)) || json.Unmarshal(item.Data, &packed) != nil {
		return string(item.Data)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(w.T, err)
	text, err := io.ReadAll(reader)
	require.NoError(w.T, err)
	return string(text)
}

// Onboard subscribes an address to garden's newsletter, waits until HubSpot has it, and returns the event's id.
func (w *World) Onboard(email string) string {
	id := w.Subscribe("garden", "newsletter", email)
	w.Drain()
	w.Wait(time.Second)
	return id
}

// ChoiceOn is what the person has decided about a brand's first product.
func (w *World) ChoiceOn(email, brand string) consent.Choice {
	return w.Profile(email).Named(brand, map[string]string{"garden": "newsletter", "kitchen": "recipes"}[brand]).Choice
}

// AwaitOptOut waits until the person has left a brand's first product, and HubSpot has that.
func (w *World) AwaitOptOut(email, brand string) {
	w.T.Helper()
	w.Eventually(2*time.Minute, func() bool { return w.ChoiceOn(email, brand) == consent.Unsubscribed })
	w.Drain()
}

// AllRows reads the default connector's rows, newest first.
func (w *World) AllRows() []*event.Row {
	found, _, err := w.Store.ListRows(w.T.Context(), "default", store.RowFilter{}, "", 5000)
	require.NoError(w.T, err)
	return found
}

// AwaitWebhooks waits until HubSpot's pending webhooks have come and been acted on.
func (w *World) AwaitWebhooks() {
	w.Wait(5 * time.Second)
	w.Drain()
}
