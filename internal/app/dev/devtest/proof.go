package devtest

import (
	"encoding/base64"
	"encoding/json"
	"net/http"

	altcha "github.com/altcha-org/altcha-lib-go"
	"github.com/stretchr/testify/require"
)

// Solve returns the proof of a challenge, as a browser would send it.
func Solve(challengeJSON []byte) (string, error) {
	var c altcha.Challenge
	if err := json.Unmarshal(challengeJSON, &c); err != nil {
		return "", err
	}
	solution, err := altcha.SolveChallenge(c.Challenge, c.Salt, altcha.Algorithm(c.Algorithm), int(c.MaxNumber), 0, nil)
	if err != nil || solution == nil {
		return "", err
	}
	proof, err := json.Marshal(altcha.Payload{Algorithm: c.Algorithm, Challenge: c.Challenge, Number: int64(solution.Number), Salt: c.Salt, Signature: c.Signature})
	return base64.StdEncoding.EncodeToString(proof), err
}

// Proof fetches a challenge of a host's brand, and solves it.
func (w *World) Proof(host string) string {
	w.T.Helper()
	proof, err := Solve([]byte(w.Do(http.MethodGet, "/forms/challenge?site="+host, "").Expect(http.StatusOK).Body))
	require.NoError(w.T, err)
	return proof
}
