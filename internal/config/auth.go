package config

// Auth is how a call proves who makes it. It names secrets and never holds them.
type Auth struct {
	Bearer string `json:"bearer,omitempty" doc:"Names the secret that holds a bearer token"`
}
