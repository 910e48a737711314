package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"spokesync/internal/auth"
	"spokesync/internal/event"
	"spokesync/internal/replay"
	"spokesync/internal/store"
)

// JobOptions are what both kinds of replay take.
type JobOptions struct {
	Direction string `json:"direction,omitempty" doc:"inbound or outbound"`
	DryRun    bool   `json:"dry_run,omitempty" doc:"Only count"`
	Pace      int    `json:"pace_events_per_minute,omitempty" minimum:"1" maximum:"600" doc:"60 by default"`
	Since     string `json:"since,omitempty" doc:"A time or a date. Inclusive"`
	Until     string `json:"until,omitempty" doc:"A time or a date. Exclusive"`
}

// FilterReplay asks for a replay of the open failures that match.
type FilterReplay struct {
	JobOptions
	Status     CommaList `json:"status,omitempty"`
	Flow       string    `json:"flow,omitempty"`
	ErrorCode  string    `json:"error_code,omitempty"`
	ExternalID string    `json:"external_id,omitempty"`
	Force      bool      `json:"force,omitempty" doc:"Include quarantined rows, and let them past what held them"`
}

// RangeReplay asks for a replay of the archive. It needs since and until.
type RangeReplay struct {
	JobOptions
	Flow    string `json:"flow,omitempty" maxLength:"200" doc:"The only brand or flow to run. A brand's is subscriptions.<brand id>"`
	Target  string `json:"target_connector_id,omitempty" maxLength:"100" doc:"A connector of the same org, on another HubSpot account"`
	Deliver bool   `json:"deliver,omitempty" doc:"Let another connector send posts and mail"`
}

// Load asks for an event <entity>.loaded for each record that HubSpot holds of an entity's object type.
type Load struct {
	Entity     string   `json:"entity" minLength:"1" maxLength:"200" doc:"The name of an entity of the active config"`
	Properties []string `json:"properties,omitempty" maxItems:"1000" doc:"Properties to read beside the entity's identity and fields"`
	DryRun     bool     `json:"dry_run,omitempty" doc:"Only count"`
	Pace       int      `json:"pace_events_per_minute,omitempty" minimum:"1" maximum:"20000" doc:"2,000 by default"`
}

// CommaList is a comma-separated list. In JSON it may be "a,b" or ["a", "b"].
type CommaList string

// UnmarshalJSON takes a string or a list of them.
func (l *CommaList) UnmarshalJSON(data []byte) error {
	var words []string
	if json.Unmarshal(data, &words) != nil {
		return json.Unmarshal(data, (*string)(l))
	}
	*l = CommaList(strings.Join(words, ","))
	return nil
}

// Schema describes both forms to huma.
func (CommaList) Schema(huma.Registry) *huma.Schema {
	word := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{OneOf: []*huma.Schema{word, {Type: huma.TypeArray, Items: word}}}
}

// JobStatus says whether a replay job has ended, and how.
type JobStatus string

// A job runs until it has handed its last event to the queue, or is cancelled.
const (
	JobRunning   JobStatus = "running"
	JobCompleted JobStatus = "completed"
	JobCancelled JobStatus = "cancelled"
)

// RowFilter is the filter that a job was started with.
type RowFilter struct {
	Statuses   []event.Status  `json:"statuses,omitempty"`
	Direction  event.Direction `json:"direction,omitempty"`
	Flow       string          `json:"flow,omitempty"`
	ErrorCode  string          `json:"error_code,omitempty"`
	ExternalID string          `json:"external_id,omitempty"`
	Since      time.Time       `json:"since,omitzero"`
	Until      time.Time       `json:"until,omitzero"`
	Open       bool            `json:"open,omitempty"`
}

func viewRowFilter(f store.RowFilter) RowFilter {
	return RowFilter{
		Statuses: f.Statuses, Direction: f.Direction, Flow: f.Flow, ErrorCode: f.ErrorCode, ExternalID: f.ExternalID,
		Since: f.Since, Until: f.Until, Open: f.Open,
	}
}

// ReplayJob is a job and its progress. The job of a filter counts rows, that of a range
// events, and that of a load records.
type ReplayJob struct {
	ID        string    `json:"job_id"`
	Kind      string    `json:"kind" enum:"filter,range,load"`
	Status    JobStatus `json:"status" enum:"running,completed,cancelled"`
	Filter    RowFilter `json:"filter"`
	Target    string    `json:"target_connector_id"`
	Pace      int       `json:"pace_events_per_minute"`
	DryRun    bool      `json:"dry_run"`
	Force     bool      `json:"force"`
	Deliver   bool      `json:"deliver"`
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
	EndedAt   time.Time `json:"ended_at,omitzero"`

	Entity     string   `json:"entity,omitempty" doc:"What a load reads"`
	Properties []string `json:"properties,omitempty" doc:"The properties that a load reads"`

	Total       int            `json:"total"`
	Counting    bool           `json:"counting" doc:"The total is still growing"`
	Processed   int            `json:"processed" doc:"Replayed and skipped together"`
	Replayed    int            `json:"replayed" doc:"Handed to the queue"`
	Endings     ReplayEndings  `json:"endings" doc:"How the replayed events ended. It goes on changing after the job has completed"`
	Skipped     int            `json:"skipped"`
	SkippedBy   map[string]int `json:"skipped_by_code"`
	Quarantined int            `json:"quarantined" doc:"Rows that were left out for want of force. They are not in the total"`
	Waiting     string         `json:"waiting,omitempty" doc:"Why the job is getting no further just now"`
}

// ReplayEndings counts a job's events by how their replays ended.
type ReplayEndings struct {
	Succeeded int `json:"succeeded"`
	Skipped   int `json:"skipped" doc:"They ran, and rightly found nothing to do"`
	Failed    int `json:"failed"`
	Discarded int `json:"discarded" doc:"An operator threw them away while they waited"`
	UnderWay  int `json:"under_way"`
}

func viewReplayJob(j *store.ReplayJob) ReplayJob {
	view := ReplayJob{
		ID: j.ID, Kind: "filter", Status: JobStatus(j.Status), Filter: viewRowFilter(j.Filter), Target: j.Target, Pace: j.Pace,
		DryRun: j.DryRun, Force: j.Force, Deliver: j.Deliver, CreatedAt: j.CreatedAt, CreatedBy: j.CreatedBy, EndedAt: j.EndedAt,
		Counting: !j.Counted && j.Status == store.ReplayRunning, Replayed: j.Replayed, SkippedBy: map[string]int{},
		Quarantined: j.Quarantined, Waiting: j.Waiting,
		Endings: ReplayEndings{Succeeded: j.Endings.Succeeded, Skipped: j.Endings.Skipped, Failed: j.Endings.Failed, Discarded: j.Endings.Discarded, UnderWay: len(j.UnderWay)},
	}
	if j.Archived {
		view.Kind = "range"
	}
	if j.Load != nil {
		view.Kind, view.Entity, view.Properties = "load", j.Load.Entity, j.Load.Properties
	}
	maps.Copy(view.SkippedBy, j.Skipped)
	view.Processed, view.Skipped = j.Processed(), j.Processed()-j.Replayed
	view.Total = max(j.Total, view.Processed) // an event may be archived after the count has passed its place
	return view
}

// ReplayJobs is the group of routes that replay many events, or load many records.
func ReplayJobs(service *replay.Service) Group { return replayJobs{service} }

type replayJobs struct{ service *replay.Service }

func (g replayJobs) Register(a *API) {
	Handle(a, Route{
		ID: "replay-sync-events", Summary: "Replay the failures that match a filter, given in the body or the query",
		Method: http.MethodPost, Scope: InConnector, Path: "/sync-events/replay", Role: auth.Operator, Reach: auth.ByBrand, Status: http.StatusAccepted,
	}, g.replayFilter)
	Handle(a, Route{
		ID: "replay-range", Summary: "Replay what record mode archived between two times",
		Method: http.MethodPost, Scope: InConnector, Path: "/replay-range", Role: auth.Operator, Status: http.StatusAccepted,
	}, g.replayRange)
	Handle(a, Route{
		ID: "start-load", Summary: "Read an entity's existing records out of HubSpot, each as an event",
		Method: http.MethodPost, Scope: InConnector, Path: "/loads", Role: auth.Operator, Status: http.StatusAccepted,
	}, g.load)
	Handle(a, Route{
		ID: "list-replay-jobs", Summary: "List replay jobs",
		Method: http.MethodGet, Scope: InConnector, Path: "/replay-jobs", Role: auth.Viewer, Reach: auth.ByBrand,
	}, g.list)
	Handle(a, Route{
		ID: "get-replay-job", Summary: "Read a replay job's progress",
		Method: http.MethodGet, Scope: InConnector, Path: "/replay-jobs/{job_id}", Role: auth.Viewer, Reach: auth.ByBrand,
	}, g.get)
	Handle(a, Route{
		ID: "cancel-replay-job", Summary: "Cancel a replay job",
		Method: http.MethodDelete, Scope: InConnector, Path: "/replay-jobs/{job_id}", Role: auth.Operator, Reach: auth.ByBrand,
	}, g.cancel)
}

// filterReplayInput takes the filter from the body or, as the list of sync events does, from the
// query. If the query were ignored, a caller who put the filter there would replay every failure.
type filterReplayInput struct {
	RowQuery
	Force  bool `query:"force"`
	DryRun bool `query:"dry_run"`
	Body   *FilterReplay
}

func (g replayJobs) replayFilter(ctx context.Context, by Caller, in *filterReplayInput) (ReplayJob, error) {
	body := cmp.Or(in.Body, new(FilterReplay))
	filter, err := replay.Query{
		Status: string(body.Status), Direction: body.Direction, Flow: body.Flow, ErrorCode: body.ErrorCode, ExternalID: body.ExternalID,
		Since: body.Since, Until: body.Until,
	}.Or(in.toQuery()).Filter()
	if err != nil {
		return ReplayJob{}, err
	}
	request := replay.FilterRequest{Filter: filter, Force: body.Force || in.Force, DryRun: body.DryRun || in.DryRun, Pace: body.Pace}
	return viewed(viewReplayJob)(g.service.ReplayFilter(ctx, by.Actor, by.Connector, request))
}

type rangeReplayInput struct {
	DryRun bool   `query:"dry_run"`
	Flow   string `query:"flow" maxLength:"200"`
	Body   RangeReplay
}

func (g replayJobs) replayRange(ctx context.Context, by Caller, in *rangeReplayInput) (ReplayJob, error) {
	body := in.Body
	f, err := replay.Query{Direction: body.Direction, Flow: cmp.Or(body.Flow, in.Flow), Since: body.Since, Until: body.Until}.Filter()
	if err != nil {
		return ReplayJob{}, err
	}
	return viewed(viewReplayJob)(g.service.ReplayRange(ctx, by.Actor, by.Connector, replay.RangeRequest{
		Since: f.Since, Until: f.Until, Direction: f.Direction, Flow: f.Flow,
		Target: body.Target, Deliver: body.Deliver, DryRun: body.DryRun || in.DryRun, Pace: body.Pace,
	}))
}

type loadInput struct {
	DryRun bool `query:"dry_run"`
	Body   Load
}

func (g replayJobs) load(ctx context.Context, by Caller, in *loadInput) (ReplayJob, error) {
	return viewed(viewReplayJob)(g.service.Load(ctx, by.Actor, by.Connector, replay.LoadRequest{
		Entity: in.Body.Entity, Properties: in.Body.Properties, DryRun: in.Body.DryRun || in.DryRun, Pace: in.Body.Pace,
	}))
}

func (g replayJobs) list(ctx context.Context, by Caller, in *Paging) (List[ReplayJob], error) {
	return Page(*in, func(after string, limit int) ([]*store.ReplayJob, string, error) {
		return g.service.Jobs(ctx, by.Connector, after, limit)
	}, viewReplayJob)
}

type replayJobPath struct {
	ID string `path:"job_id"`
}

func (g replayJobs) get(ctx context.Context, by Caller, in *replayJobPath) (ReplayJob, error) {
	return viewed(viewReplayJob)(g.service.Job(ctx, by.Connector, in.ID))
}

func (g replayJobs) cancel(ctx context.Context, by Caller, in *replayJobPath) (ReplayJob, error) {
	return viewed(viewReplayJob)(g.service.Cancel(ctx, by.Actor, by.Connector, in.ID))
}
