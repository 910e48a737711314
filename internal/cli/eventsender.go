package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"spokesync/internal/config"
	"spokesync/internal/contact/importer/sheet"
	"spokesync/internal/event"
	"spokesync/internal/intake"
	"spokesync/internal/report/overview"
	"spokesync/internal/web/public"
)

// fullBatchBytes is the size at which a batch is sent, though it has room for more events. Such a
// batch is stored well within the route's time.
const fullBatchBytes = 1 << 20

// eventSender is one run of spokesync events send. It sends one batch at a time, which keeps each
// record's events in the file's order.
type eventSender struct {
	in      *invocation
	options sheet.EventOptions
	keys    contentKeys

	config *config.Config
	bar    *progressbar.ProgressBar
	// unmatched holds each source and type that has been warned of.
	unmatched    map[[2]string]bool
	waiting      []encodedLine
	waitingBytes int
	total        sendResult
}

type encodedLine struct {
	number int
	event  []byte
}

// sendResult is what became of a file's lines.
type sendResult struct {
	Accepted int           `json:"accepted"`
	Replayed int           `json:"replayed"`
	Refused  []refusedLine `json:"refused"`
}

type refusedLine struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

func (s *eventSender) run(ctx context.Context, path string) error {
	file, err := s.in.openInput(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := sheet.OpenEvents(file, s.options)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if s.config, err = s.in.published(ctx, 0); err != nil {
		return err
	}
	s.bar = s.in.peopleProgressBar(-1)
	if len(reader.DataFields) > 0 {
		s.remark("Flows read the columns as data.%s.", strings.Join(reader.DataFields, ", data."))
	}
	s.unmatched, s.keys.seen, s.total.Refused = map[[2]string]bool{}, map[digest]int{}, []refusedLine{}
	err = s.sendAll(ctx, reader)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		s.remark("Stopped after %s events. Run the same command again: it stores no event twice.", overview.Number(s.total.Accepted+s.total.Replayed))
		return err
	}
	if err := show(s.in, s.total, s.print); err != nil || len(s.total.Refused) == 0 {
		return err
	}
	return errors.New("some lines were refused: mend them and run the same command again, which stores no event twice")
}

func (s *eventSender) sendAll(ctx context.Context, reader *sheet.EventReader) error {
	defer func() { _ = s.bar.Clear() }() // only its drawing can fail
	for ctx.Err() == nil {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return s.flush(ctx)
		} else if err != nil {
			return errors.Join(err, s.flush(ctx))
		}
		if err := s.take(line); err != nil {
			return err
		}
		if len(s.waiting) == intake.MaxBatchEvents || s.waitingBytes >= fullBatchBytes {
			if err := s.flush(ctx); err != nil {
				return err
			}
			_ = s.bar.Set(s.total.Accepted + s.total.Replayed)
		}
	}
	return ctx.Err()
}

// take adds a line to the next batch, or reports why it cannot be sent.
func (s *eventSender) take(line sheet.EventLine) (err error) {
	if line.Refusal != "" {
		s.refuse(line.Number, line.Refusal)
		return nil
	}
	if kind := [2]string{line.Envelope.Source, line.Envelope.EventType}; len(s.config.Matching(kind[0], kind[1])) == 0 && !s.unmatched[kind] {
		s.unmatched[kind] = true
		s.remark("Warning: line %d: no enabled flow has the source %q and the type %q, so such events are skipped.", line.Number, kind[0], kind[1])
	}
	if line.IdempotencyKey == "" {
		if line.IdempotencyKey, err = s.keys.next(line.Envelope); err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // escaping could swell an event past its limit
	err = encoder.Encode(struct {
		event.Envelope
		Key string `json:"idempotency_key"`
	}{line.Envelope, line.IdempotencyKey})
	s.waiting, s.waitingBytes = append(s.waiting, encodedLine{line.Number, encoded.Bytes()}), s.waitingBytes+encoded.Len()
	return err
}

// flush sends the waiting lines until each is accepted or refused. While none gets through it
// waits 1, 2, 4 and up to 32 seconds, and then gives up.
func (s *eventSender) flush(ctx context.Context) error {
	for wait := time.Second; len(s.waiting) > 0; {
		sent := len(s.waiting)
		if err := s.sendBatch(ctx); err != nil {
			return err
		}
		if len(s.waiting) < sent {
			continue
		}
		if wait > time.Minute {
			return fmt.Errorf("the deployment could not store line %d: see its log", s.waiting[0].number)
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
		wait *= 2
	}
	s.waitingBytes = 0
	return nil
}

// sendBatch sends the waiting lines once, and keeps those that must be sent again.
func (s *eventSender) sendBatch(ctx context.Context) error {
	events := make([][]byte, len(s.waiting))
	for i, line := range s.waiting {
		events[i] = line.event
	}
	body := slices.Concat([]byte(`{"bulk":true,"events":[`), bytes.Join(events, []byte(",")), []byte("]}"))
	receipt, err := callPatiently[public.BatchReceipt](ctx, s.in, request{method: http.MethodPost, path: s.in.connectorPath("events", "batch"), body: body})
	if err != nil {
		return err
	}
	if len(receipt.Results) != len(s.waiting) {
		return fmt.Errorf("a batch of %d events got %d answers; is SPOKESYNC_URL right?", len(s.waiting), len(receipt.Results))
	}
	var again []encodedLine
	for i, result := range receipt.Results {
		switch {
		case result.Status == public.BatchAccepted && result.Replayed:
			s.total.Replayed++
		case result.Status == public.BatchAccepted:
			s.total.Accepted++
		case result.Status == public.BatchRefused && result.Error != nil:
			s.refuse(s.waiting[i].number, result.Error.Message)
		default:
			again = append(again, s.waiting[i])
		}
	}
	s.waiting = again
	return nil
}

func (s *eventSender) refuse(line int, reason string) {
	s.total.Refused = append(s.total.Refused, refusedLine{line, reason})
	s.remark("Line %d: %s", line, reason)
}

// remark says nothing under --json, where standard error is for one JSON error.
func (s *eventSender) remark(format string, args ...any) {
	if !s.in.json {
		_ = s.bar.Clear()
		s.in.remark(format, args...)
	}
}

func (s *eventSender) print(total sendResult) {
	number := overview.Number[int]
	s.in.say("%s accepted, %s sent before, %s refused.", number(total.Accepted), number(total.Replayed), number(len(total.Refused)))
	if total.Replayed > 0 {
		s.in.say("Those that were sent before do not run again. If they should, give --run a new name.")
	}
	if total.Accepted > 0 {
		s.in.say("The flows run in the background. Follow them with: spokesync status")
	}
}

// contentKeys makes the idempotency keys of lines that have none. A key follows from what its line
// says and not from where it stands, so that it is the same after other lines have been mended.
type contentKeys struct {
	run string
	// seen counts each content, because a record that goes from A to B and back has two events A.
	seen map[digest]int
}

type digest [16]byte

func (k contentKeys) next(envelope event.Envelope) (string, error) {
	content, err := intake.Canonical(envelope)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(k.run + "\n" + content))
	short := digest(sum[:len(digest{})])
	k.seen[short]++
	return fmt.Sprintf("file_%x_%d", short, k.seen[short]), nil
}
