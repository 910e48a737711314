package overview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/store"
)

// MaxFailures is how many of the newest open failures are grouped.
const MaxFailures = 1000

// Failures are the sync events that failed and that nobody has replayed.
type Failures struct {
	Count
	Causes []Cause `json:"causes" doc:"The most frequent first"`
}

// Cause is the failures that share an error code.
type Cause struct {
	Code string `json:"error_code"`
	Advice
	Count
	Flows  []string  `json:"flow_names"`
	LastAt time.Time `json:"last_at"`
	// Rows are the failures themselves, newest first.
	Rows []*event.Row `json:"-"`
}

// Failures groups a connector's open failures by cause.
func (s *Service) Failures(ctx context.Context, conn *connector.Connector) (Failures, error) {
	rows, next, err := s.Store.ListRows(ctx, conn.ID, store.RowFilter{Open: true, Brands: conn.Limit}, "", MaxFailures)
	more := next != ""
	causes := []Cause{}
	for _, row := range rows {
		i := slices.IndexFunc(causes, func(c Cause) bool { return c.Code == row.ErrorCode })
		if i < 0 {
			i = len(causes)
			causes = append(causes, Cause{
				Code: row.ErrorCode, Advice: Advise(row.ErrorCode), Count: Count{More: more}, Flows: []string{}, LastAt: row.CreatedAt,
			})
		}
		c := &causes[i]
		c.N++
		c.Rows = append(c.Rows, row)
		for _, flow := range row.Flows {
			if !slices.Contains(c.Flows, flow) {
				c.Flows = append(c.Flows, flow)
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.N, a.N) })
	return Failures{Count{N: len(rows), More: more}, causes}, err
}
