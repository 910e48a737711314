package subscription

import "time"

// Obstacles are HubSpot's own reasons not to mail a record. None of them is a decision of
// the person's, so they change no consent.
type Obstacles struct {
	// Bounce is HubSpot's reason for a hard bounce, such as UNKNOWN_USER.
	Bounce         string `json:"bounce,omitempty"`
	InvalidAddress bool   `json:"invalid_address,omitempty"`
	Quarantined    bool   `json:"quarantined,omitempty"`
	NonMarketing   bool   `json:"non_marketing,omitempty"`
	// Unconfirmed is set while HubSpot's own double opt-in waits for the person.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Undeliverable says in a word why no mail can reach the address, or nothing if it can.
func (o Obstacles) Undeliverable() string {
	switch {
	case o.Bounce != "":
		return "bounced"
	case o.InvalidAddress:
		return "invalid_address"
	case o.Quarantined:
		return "quarantined"
	default:
		return ""
	}
}

// SeeObstacles notes what the record shows at a time.
func (m *Mirror) SeeObstacles(o Obstacles, now time.Time) {
	if o.Undeliverable() == "" {
		m.UndeliverableSince = time.Time{}
	} else if m.Obstacles.Undeliverable() == "" {
		m.UndeliverableSince = now
	}
	m.Obstacles = o
}
