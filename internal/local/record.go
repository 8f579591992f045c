package local

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/local/recording"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// recordingLog is a sessionLog that also records each turn's changes to files, for `handoff rewind`. A change made
// while the agent is not acting, for example during a model call, is taken to be a person's.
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
	// turn is the main agent's latest turn, with its changes so far.
	turn           rewind.Turn
	acting, broken bool
	// changed is all that the agent has changed in this run, oldest first.
	changed []rewind.Change
	author  authorship
	// warned is the rewind limit that this turn has already been warned about. unsavedTurns lists the turns that have
	// no step in the store yet.
	warned       string
	unsavedTurns []int
}

// startRecording scans the directory in the background. Only the first call that may write has to wait for the scan.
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
	l.saveChanges()
	l.sessionLog.Record(end)
}

func (l *recordingLog) startTurn(start event.TurnStart) {
	l.mu.Lock()
	defer l.mu.Unlock()
	number := start.Number()
	l.turn = rewind.Turn{Number: number}
	l.warned = ""
	l.unsavedTurns = append(l.unsavedTurns, number)
}

// follow notices when the agent begins to act, and discards the changes up to that moment, which are a person's.
func (l *recordingLog) follow(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.author.follow(e) && !l.acting {
		l.changes()
		l.acting = true
	}
}

// saveChanges stores the changes that were made while the agent acted, as part of the current turn.
func (l *recordingLog) saveChanges() {
	if !l.acting {
		return
	}
	l.acting = l.busy()
	changes := l.author.agentChanges(l.dir, l.changes())
	byFileTools := !l.author.anywhere
	l.author = authorship{anywhere: l.acting}
	if l.broken {
		return
	}
	l.check(l.saveEmptySteps())
	if len(changes) > 0 {
		step := recording.Step{Turn: rewind.Turn{Number: l.turn.Number, Changes: changes}, ByFileTools: byFileTools}
		l.check(l.store.Append(l.id, step))
	}
	l.changed = append(l.changed, changes...)
	l.turn.Changes = append(l.turn.Changes, changes...)
	if reason, message := l.turn.Limit(); reason != l.warned {
		l.warned = reason
		l.sessionLog.Record(event.New(event.SessionWarning{WarningType: "rewind_limit", Message: message}))
	}
}

// saveEmptySteps stores an empty step for each new turn. A rewind can then tell a turn that changed nothing
// from one that was not recorded.
func (l *recordingLog) saveEmptySteps() error {
	for ; len(l.unsavedTurns) > 0; l.unsavedTurns = l.unsavedTurns[1:] {
		if err := l.store.Append(l.id, recording.Step{Turn: rewind.Turn{Number: l.unsavedTurns[0]}}); err != nil {
			return err
		}
	}
	return nil
}

// changes returns what has changed in the directory since the last call. It waits for the first scan to finish.
func (l *recordingLog) changes() []rewind.Change {
	<-l.ready
	l.check(l.err)
	if l.broken {
		return nil
	}
	// Not cancellable, because an interrupted turn must be recorded too.
	changes, err := l.recorder.Changes(context.Background())
	l.check(err)
	return changes
}

// check stops the recording, with a warning, at the first error. The agent's work continues.
func (l *recordingLog) check(err error) {
	if err != nil && !l.broken {
		l.broken = true
		l.sessionLog.Record(event.New(event.SessionWarning{
			WarningType: "rewind_unavailable",
			Message:     "From here on, a rewind cannot restore this run's changes to files: " + err.Error(),
		}))
	}
}

// codeChanges sums up the run's changes, or returns nil if they are not all known.
func (l *recordingLog) codeChanges() *codeChanges {
	if l.broken {
		return nil
	}
	total := &codeChanges{FilesModified: []string{}}
	net := netChanges(l.changed)
	if len(net) == 0 {
		return total
	}
	for _, change := range net {
		total.FilesModified = append(total.FilesModified, change.Path)
	}
	var err error
	total.LinesAdded, total.LinesRemoved, err = l.store.CountLines(context.Background(), net)
	if err != nil {
		l.out.warn("The changed lines could not be counted: " + err.Error())
		return nil
	}
	return total
}

// netChanges returns one change for each path that ended up different, sorted by path.
func netChanges(changes []rewind.Change) []rewind.Change {
	byPath := map[string]rewind.Change{}
	for _, change := range changes {
		if first, ok := byPath[change.Path]; ok {
			change.Before = first.Before
		}
		byPath[change.Path] = change
	}
	maps.DeleteFunc(byPath, func(_ string, change rewind.Change) bool { return change.Before.Same(change.After) })
	return slices.SortedFunc(maps.Values(byPath), func(a, b rewind.Change) int { return cmp.Compare(a.Path, b.Path) })
}

// finish records any interrupted turn and closes the recording. Then it deletes recordings that are older than keep.
func (l *recordingLog) finish(ctx context.Context, dataDir string, keep time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.saveChanges()
	l.cancel()
	<-l.ready
	if l.recorder != nil {
		l.recorder.Stop()
	}
	if l.out.json {
		l.out.setCodeChanges(l.codeChanges())
	}
	if l.store != nil {
		if !l.broken {
			l.check(l.saveEmptySteps())
		}
		l.store.Close()
	}
	if err := recording.Collect(ctx, dataDir, time.Now().Add(-keep)); err != nil && ctx.Err() == nil {
		l.out.warn("Old recordings for rewinds were not deleted: " + err.Error())
	}
}
