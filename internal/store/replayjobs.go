package store

import (
	"context"
	"time"

	"spokesync/internal/platform"
)

// ReplayStatus is how far a replay job has come.
type ReplayStatus string

// A job runs until it has handed its last event to the queue, or is cancelled.
const (
	ReplayRunning   ReplayStatus = "running"
	ReplayCompleted ReplayStatus = "completed"
	ReplayCancelled ReplayStatus = "cancelled"
)

// ReplayJob replays the rows of a filter or a range of the archive, or loads records out of HubSpot.
type ReplayJob struct {
	Revision  int64        `json:"-"`
	ID        string       `json:"id"`
	Connector string       `json:"connector"`
	Status    ReplayStatus `json:"status"`
	CreatedAt time.Time    `json:"created_at"`
	CreatedBy string       `json:"created_by"`
	EndedAt   time.Time    `json:"ended_at,omitzero"`

	// Archived jobs read the archive, and use only the filter's times, direction and flow.
	Archived bool      `json:"archived,omitempty"`
	Filter   RowFilter `json:"filter"`
	Target   string    `json:"target"`
	Pace     int       `json:"pace"`
	DryRun   bool      `json:"dry_run,omitempty"`
	Force    bool      `json:"force,omitempty"`
	Deliver  bool      `json:"deliver,omitempty"`

	// Load is set on a job that reads HubSpot. Such a job has no filter.
	Load *Load `json:"load,omitempty"`

	ReplayProgress
	// HeldUntil keeps other reconcilers from repeating a step that is under way.
	HeldUntil time.Time `json:"held_until,omitzero"`
}

// Load is what a job reads out of HubSpot. It is fixed at the start, so that all records come alike.
type Load struct {
	Entity     string   `json:"entity"`
	ObjectType string   `json:"object_type"`
	Properties []string `json:"properties"`
}

// ReplayProgress is the part of a job that its steps change.
type ReplayProgress struct {
	Steps int `json:"steps"`
	// Counting runs ahead of replaying, with a cursor of its own.
	Counted     bool   `json:"counted,omitempty"`
	CountCursor string `json:"count_cursor,omitempty"`
	Total       int    `json:"total"`
	Quarantined int    `json:"quarantined,omitempty"`

	Cursor   string `json:"cursor,omitempty"`
	Drained  bool   `json:"drained,omitempty"`
	Replayed int    `json:"replayed"`
	// Skipped counts, by code, what could not be replayed.
	Skipped map[string]int `json:"skipped,omitempty"`
	// UnderWay holds the ids of the events that were handed to the queue and were last seen unfinished.
	// Endings counts the others. Format 1 kept neither.
	UnderWay []string      `json:"under_way,omitempty"`
	Endings  ReplayEndings `json:"endings,omitzero"`
	// PacedUntil is the time up to which the pace has been used.
	PacedUntil time.Time `json:"paced_until,omitzero"`
	// Waiting is why the last step got no further.
	Waiting string `json:"waiting,omitempty"`
}

// ReplayEndings counts a job's events by how their replays ended.
type ReplayEndings struct {
	Succeeded int `json:"succeeded,omitempty"`
	Skipped   int `json:"skipped,omitempty"`
	Failed    int `json:"failed,omitempty"`
	Discarded int `json:"discarded,omitempty"`
}

// Processed counts what was replayed and what was skipped.
func (p *ReplayProgress) Processed() int {
	n := p.Replayed
	for _, skipped := range p.Skipped {
		n += skipped
	}
	return n
}

// ReplaysFailures reports whether the job's events had failed before.
func (j *ReplayJob) ReplaysFailures() bool { return !j.Archived && j.Load == nil }

// NeedsSteps reports whether the job has events left to queue, or to see to their end.
func (j *ReplayJob) NeedsSteps() bool { return j.Status == ReplayRunning || len(j.UnderWay) > 0 }

func replayJobKey(connector, id string) platform.Key {
	return platform.Key{Partition: JoinKey("replays", connector), Sort: id}
}

func runningReplays(connector string) string { return JoinKey("replaying", connector) }

var replayJobs = Codec[ReplayJob]{
	Place: func(j *ReplayJob) platform.Item {
		item := platform.Item{Key: replayJobKey(j.Connector, j.ID)}
		if j.NeedsSteps() {
			item.Indexed = map[platform.Index]platform.Key{platform.IndexDue: {Partition: runningReplays(j.Connector), Sort: j.ID}}
		} else {
			item.Expires = j.EndedAt.Add(RowRetention)
		}
		return item
	},
	Revision: func(j *ReplayJob) *int64 { return &j.Revision },
}

// PutReplayJob saves a job.
func PutReplayJob(j *ReplayJob) Change { return replayJobs.Put(j) }

// ReplayJob reads one job.
func (s *Store) ReplayJob(ctx context.Context, connector, id string) (*ReplayJob, error) {
	return replayJobs.Get(ctx, s, replayJobKey(connector, id))
}

// ReplayJobs reads a page of a connector's jobs, newest first.
func (s *Store) ReplayJobs(ctx context.Context, connector, cursor string, limit int) ([]*ReplayJob, string, error) {
	return replayJobs.Page(ctx, s, platform.Span{Partition: replayJobKey(connector, "").Partition, Descending: true, After: cursor, Limit: limit})
}

// RunningReplayJobs reads a page of the jobs that needed steps a moment ago, oldest first.
func (s *Store) RunningReplayJobs(ctx context.Context, connector, cursor string, limit int) ([]*ReplayJob, string, error) {
	return replayJobs.indexed(ctx, s, platform.IndexDue, []string{runningReplays(connector)}, platform.Span{After: cursor, Limit: limit})
}
