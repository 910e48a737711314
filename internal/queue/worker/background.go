package worker

import (
	"errors"

	"spokesync/internal/platform/fanout"
)

// background is the passes that an invocation runs while it goes on searching. Only the
// invocation's own goroutine uses it, so a pass counts as running until that has seen it end.
type background struct {
	running map[string]backgroundPass
	ended   chan endedPass
	// err joins the errors of the passes that have ended.
	err error
}

type backgroundPass struct {
	payloadBytes int
	// inHeavySeat is set on a heavy pass that is not a calling one.
	inHeavySeat bool
}

type endedPass struct {
	id  string
	err error
}

func newBackground() *background {
	return &background{running: map[string]backgroundPass{}, ended: make(chan endedPass)}
}

// start calls run, which runs pass, in a goroutine of its own.
func (b *background) start(pass *Pass, run func() error) {
	started := backgroundPass{inHeavySeat: pass.Heavy && !pass.calling}
	for _, e := range pass.Events {
		started.payloadBytes += len(e.Payload)
	}
	b.running[pass.ID] = started
	go func() { b.ended <- endedPass{pass.ID, fanout.Try(run)} }()
}

func (b *background) isBusy() bool { return len(b.running) > 0 }

func (b *background) has(passID string) bool {
	_, ok := b.running[passID]
	return ok
}

func (b *background) holdsHeavySeat() bool {
	for _, p := range b.running {
		if p.inHeavySeat {
			return true
		}
	}
	return false
}

func (b *background) payloadBytes() (n int) {
	for _, p := range b.running {
		n += p.payloadBytes
	}
	return n
}

// await returns when a pass has ended or stop is closed. If stop is nil, a pass must be running.
func (b *background) await(stop <-chan struct{}) {
	select {
	case p := <-b.ended:
		b.note(p)
		b.collect()
	case <-stop:
	}
}

// collect takes note of the passes that have ended, and waits for none.
func (b *background) collect() {
	for {
		select {
		case p := <-b.ended:
			b.note(p)
		default:
			return
		}
	}
}

func (b *background) note(p endedPass) {
	delete(b.running, p.id)
	b.err = errors.Join(b.err, p.err)
}
