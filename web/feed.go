package web

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/live"
)

const (
	// A feed pauses between rounds, and the longer the more watchers it has to write to.
	feedPause       = 50 * time.Millisecond
	pausePerWatcher = 100 * time.Microsecond
	// A watcher who is further behind than this reads the database instead.
	keptPassages  = 32
	ephemeralRoom = 1024
)

// narrator turns a task's log into the text of one kind of stream.
type narrator interface {
	narrate(ctx context.Context, stored, ephemeral []event.Event) (string, error)
	// stage gives what is shown besides the log, after narrate. Reread means that the task may have changed.
	stage(ctx context.Context, reread bool) (scene, error)
}

// passage takes a watcher from one place in the log to another. They are the same if it has only ephemeral events.
type passage struct {
	after, upto int64
	text        string
}

// edition is all that a feed has to tell at one moment. It never changes.
type edition struct {
	// passages are the newest of the count that there have been. The last ends at upto.
	passages []passage
	count    int
	upto     int64
	scene    scene
	pulse    *pulse
	err      error
	// superseded closes when there is a newer edition.
	superseded chan struct{}
}

type feedKey struct {
	taskID  string
	forPage bool
}

// feed reads and renders a task's log once for all who watch it on this node.
type feed struct {
	*server
	feedKey
	ctx      context.Context
	stop     func()
	notices  *live.Watcher
	watchers atomic.Int64
	newest   atomic.Pointer[edition]

	advancing sync.Mutex
	narrator  narrator
}

func (f *feed) run() {
	defer f.notices.Stop()
	for due := nextPulse(); ; {
		var latest news
		select {
		case <-f.ctx.Done():
			return
		case <-f.notices.Changed:
			latest.stored = true
		case e := <-f.notices.Events:
			latest.ephemeral = []event.Event{e}
		case <-time.After(time.Until(due)):
			latest.due = due
			due = nextPulse()
		}
		if f.advance(latest).err != nil {
			return
		}
		time.Sleep(max(feedPause, time.Duration(f.watchers.Load())*pausePerWatcher))
	}
}

// news is why a feed woke.
type news struct {
	// stored means that the task may have changed.
	stored    bool
	ephemeral []event.Event
	// due is the time of a pulse.
	due time.Time
}

// advance returns an edition that has all that was stored before the call. After one with an error there are no more.
func (f *feed) advance(latest news) *edition {
	f.advancing.Lock()
	defer f.advancing.Unlock()
	last := f.newest.Load()
	if last.err != nil {
		return last
	}
	for range len(f.notices.Events) {
		select {
		case e := <-f.notices.Events:
			latest.ephemeral = append(latest.ephemeral, e)
		default: // The feed's own loop took it.
		}
	}
	next := *last
	next.err = f.read(&next, latest)
	if next.err == nil && next.count == last.count && next.scene == last.scene && next.pulse == last.pulse {
		return last
	}
	next.superseded = make(chan struct{})
	f.newest.Store(&next)
	close(last.superseded)
	return &next
}

func (f *feed) read(next *edition, latest news) (err error) {
	ctx, cancel := context.WithTimeout(f.ctx, readingTimeout)
	defer cancel()
	if f.narrator == nil {
		next.upto, err = f.store.LastSeq(ctx, f.taskID)
		if err != nil {
			return err
		}
		f.narrator, err = f.narratorAfter(ctx, next.upto)
		if err != nil {
			return err
		}
	}
	more := true
	if !latest.due.IsZero() {
		before := next.pulse
		next.pulse, err = f.pulseAt(latest.due)
		if err != nil {
			return err
		}
		// Its own notice may have been lost, and other tasks give it flags.
		latest.stored = latest.stored || before == nil || before.lastTaskChange != next.pulse.lastTaskChange
		more = next.pulse.lastSeqs[f.taskID] != next.upto || len(latest.ephemeral) > 0
	}
	for ; more; latest.ephemeral = nil {
		stored, err := f.store.Events(ctx, f.taskID, next.upto, logPageSize)
		if err != nil {
			return err
		}
		text, err := f.narrator.narrate(ctx, stored, latest.ephemeral)
		if err != nil {
			return err
		}
		next.add(int64(len(stored)), text)
		more = len(stored) == logPageSize
		latest.stored = latest.stored || len(stored) > 0
	}
	next.scene, err = f.narrator.stage(ctx, latest.stored)
	return err
}

func (f *feed) narratorAfter(ctx context.Context, seq int64) (narrator, error) {
	if f.forPage {
		return f.newPageNarrator(ctx, f.taskID, seq)
	}
	return apiNarrator{}, nil
}

func (e *edition) add(stored int64, text string) {
	if stored > 0 || text != "" {
		kept := e.passages[max(0, len(e.passages)-keptPassages+1):]
		e.passages = slices.Concat(kept, []passage{{e.upto, e.upto + stored, text}})
		e.count = e.count + 1
		e.upto = e.upto + stored
	}
}
