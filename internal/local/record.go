package local

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/local/recording"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// recordingLog is a session's log that also records what each turn changes. What changes while
// the agent is not acting, as during the model's reply, is a person's.
type recordingLog struct {
	*sessionLog
	dir string
	// busy reports whether one of the agent's commands is still running.
	busy   func() bool
	cancel context.CancelFunc
	// ready is closed when the three fields below it are set.
	ready    chan struct{}
	store    *recording.Store
	recorder *recording.Recorder
	err      error

	mu sync.Mutex
	// turn is the main agent's latest, with its changes so far.
	turn           rewind.Turn
	acting, broken bool
	author         authorship
	// warned is the limit that the turn is known to be past, and idle holds the turns that the ledger lacks.
	warned string
	idle   []int
}

// startRecording reads the directory in the background: only the first call that may write waits for it.
func (r *run) startRecording(ctx context.Context) *recordingLog {
	l := &recordingLog{sessionLog: r.log, dir: r.Dir, busy: r.tools.Busy, ready: make(chan struct{})}
	l.turn.Number = event.TimelineOf(r.history).LastTurn
	ctx, l.cancel = context.WithCancel(ctx)
	go func() {
		defer close(l.ready)
		l.err = fault.CatchPanic(func() (err error) {
			l.store, err = recording.Open(r.DataDir, r.Dir)
			if err != nil {
				return err
			}
			l.recorder, err = l.store.Record(ctx)
			go debug.FreeOSMemory() // Listing a large directory leaves garbage that the run would otherwise keep.
			return err
		})
	}()
	return l
}

func (l *recordingLog) Record(events ...event.Event) {
	for _, e := range events {
		event.On(e, func(start event.TurnStart) {
			if e.AgentID == "" {
				l.startTurn(start)
			}
		})
		l.follow(e)
	}
	l.sessionLog.Record(events...)
}

func (l *recordingLog) Checkpoint(_ int, _ bool, end event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settle()
	l.sessionLog.Record(end)
}

func (l *recordingLog) startTurn(start event.TurnStart) {
	l.mu.Lock()
	defer l.mu.Unlock()
	number := start.Number()
	l.turn = rewind.Turn{Number: number}
	l.warned = ""
	l.idle = append(l.idle, number)
}

// follow passes over a person's changes up to the moment when the agent begins to act.
func (l *recordingLog) follow(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.author.follow(e) && !l.acting {
		l.changes()
		l.acting = true
	}
}

// settle gives the turn what changed while the agent acted.
func (l *recordingLog) settle() {
	if !l.acting {
		return
	}
	l.acting = l.busy()
	changes := l.author.own(l.dir, l.changes())
	byFileTools := !l.author.anywhere
	l.author = authorship{anywhere: l.acting}
	if l.broken {
		return
	}
	l.check(l.noteIdleTurns())
	if len(changes) > 0 {
		l.check(l.store.Append(l.id,
			recording.Step{Turn: rewind.Turn{Number: l.turn.Number, Changes: changes}, ByFileTools: byFileTools}))
	}
	l.turn.Changes = append(l.turn.Changes, changes...)
	if reason, message := l.turn.Limit(); reason != l.warned {
		l.warned = reason
		l.sessionLog.Record(event.New(event.SessionWarning{WarningType: "rewind_limit", Message: message}))
	}
}

// noteIdleTurns lets a rewind tell a turn that changed nothing from one that was not recorded.
func (l *recordingLog) noteIdleTurns() error {
	for ; len(l.idle) > 0; l.idle = l.idle[1:] {
		if err := l.store.Append(l.id, recording.Step{Turn: rewind.Turn{Number: l.idle[0]}}); err != nil {
			return err
		}
	}
	return nil
}

func (l *recordingLog) changes() []rewind.Change {
	<-l.ready
	l.check(l.err)
	if l.broken {
		return nil
	}
	changes, err := l.recorder.Changes(context.Background()) // An interrupted turn is recorded too.
	l.check(err)
	return changes
}

// check ends the recording at its first fault. The work goes on.
func (l *recordingLog) check(err error) {
	if err != nil && !l.broken {
		l.broken = true
		l.sessionLog.Record(event.New(event.SessionWarning{
			WarningType: "rewind_unavailable",
			Message:     "From here on, a rewind cannot restore this run's changes to files: " + err.Error(),
		}))
	}
}

// finish records a turn that was cut short, and collects what is older than keep.
func (l *recordingLog) finish(ctx context.Context, dataDir string, keep time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settle()
	l.cancel()
	<-l.ready
	if l.recorder != nil {
		l.recorder.Stop()
	}
	if l.store != nil {
		if !l.broken {
			l.check(l.noteIdleTurns())
		}
		l.store.Close()
	}
	if err := recording.Collect(ctx, dataDir, time.Now().Add(-keep)); err != nil && ctx.Err() == nil {
		l.out.warn("Old recordings for rewinds were not deleted: " + err.Error())
	}
}
