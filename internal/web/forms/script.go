package forms

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"net/http"
	"sync"

	"spokesync/internal/web/api"
	"spokesync/internal/web/public"
	"spokesync/internal/wording"
)

//go:embed form.js
var scriptSource []byte

// script is form.js with the one message that it needs when it cannot reach us, in every language.
var script = sync.OnceValue(func() []byte {
	failed := map[wording.Language]string{}
	for _, language := range wording.Languages {
		failed[language] = wording.Words{Language: language}.Text("error.failed")
	}
	encoded, _ := json.Marshal(failed) // it always encodes
	return bytes.Replace(scriptSource, []byte("{/* filled in by script.go */}"), encoded, 1)
})

func serveScript(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	w.Header().Set("Cache-Control", "public, max-age=3600")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	_, _ = w.Write(script()) // only a caller who has gone can make it fail
	return nil
}

// FormSettings is what form.js needs to know of a brand before it sends a form.
type FormSettings struct {
	Sending   string `json:"sending"`
	Failed    string `json:"failed"`
	Challenge bool   `json:"challenge" doc:"Whether a sign-up needs a proof"`
}

func (s server) serveSettings(w http.ResponseWriter, r *http.Request) error {
	site, err := s.siteOfForm(w, r)
	if err != nil {
		return err
	}
	words := site.Brand.Words(public.AskedLanguage(r))
	api.JSON(w, http.StatusOK, FormSettings{Sending: words.Text("form.sending"), Failed: words.Text("error.failed"), Challenge: site.Brand.Protection.Challenge})
	return nil
}

func (s server) serveChallenge(w http.ResponseWriter, r *http.Request) error {
	site, err := s.siteOfForm(w, r)
	if err != nil {
		return err
	}
	challenge, err := site.Challenge(site.Brand.ID)
	if err != nil {
		return err
	}
	api.JSON(w, http.StatusOK, challenge)
	return nil
}
