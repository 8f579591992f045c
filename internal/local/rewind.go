package local

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/local/recording"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// RewindOptions are the options of `handoff rewind`. From Options it uses only the directories, Resume,
// JSON and the streams.
type RewindOptions struct {
	Options
	BeforeTurn                           int
	ConversationOnly, DryRun, Undo, List bool
}

// rewinder carries out one `handoff rewind`. It holds the lock on the session's journal, so no run can use
// the session meanwhile.
type rewinder struct {
	RewindOptions
	out      *output
	journal  *Journal
	history  []event.Event
	timeline *event.Timeline
	store    *recording.Store
	steps    []recording.Step
}

// Rewind takes a session back to before a turn, undoes a rewind, or lists the turns. It uses the directory's newest
// session unless another is named.
func Rewind(ctx context.Context, o RewindOptions) (err error) {
	r := &rewinder{RewindOptions: o, out: newOutput(o.Options)}
	r.Continue = true
	if o.Undo && o.Resume == "" {
		r.Resume = o.lastRewoundSession()
	}
	path, err := r.findSession()
	if err != nil && o.Resume == "" {
		return fmt.Errorf("there is no run to rewind in %s", o.Dir)
	}
	if err != nil {
		return err
	}
	r.journal, r.history, err = ResumeJournal(path, func(event.Event) {})
	if err != nil {
		return err
	}
	defer r.journal.Close()
	r.store, err = recording.Open(o.DataDir, o.Dir)
	if err != nil {
		return err
	}
	defer r.store.Close()
	r.steps, err = r.store.Steps(r.journal.id)
	if err != nil {
		return err
	}
	r.timeline = event.TimelineOf(r.history)
	if o.List {
		r.list()
		return nil
	}
	return r.rewind(ctx)
}

func (r *rewinder) rewind(ctx context.Context) error {
	report, steps, err := r.choose()
	if err != nil {
		return err
	}
	restore, skipped := r.store.Plan(steps)
	report.set(restore, skipped, steps)
	if r.DryRun || r.Terminal != nil {
		report.Diff, err = r.store.Diff(ctx, restore)
		if err != nil {
			return err
		}
		r.show(report, true)
		if r.DryRun {
			return nil
		}
		answer, err := newTerminal(r.Terminal, r.out).ask(ctx, event.Question{Text: "Go ahead? Answer y or n."})
		if err != nil || !isYes(answer.Text) {
			return errors.New("nothing was changed")
		}
		// Plan again, because a file may have been edited while the question waited.
		restore, skipped = r.store.Plan(steps)
		report.set(restore, skipped, steps)
	}
	made, err := r.store.Restore(ctx, restore)
	if len(made) > 0 {
		step := recording.Step{Turn: rewind.Turn{Changes: made}, Seq: int64(len(r.history)) + 1}
		err = errors.Join(err, r.store.Append(r.journal.id, step))
	}
	if err != nil {
		return fmt.Errorf("after %d of %d files: %w; run the command again to finish", len(made), len(restore), err)
	}
	done := event.Rewound{
		BeforeTurn: report.BeforeTurn,
		Files:      report.Files,
		Restored:   report.Restored,
		Skipped:    report.Skipped,
	}
	if r.Undo {
		r.journal.Record(event.New(event.RewindUndone(done)))
	} else {
		r.journal.Record(event.New(done))
	}
	if err := r.journal.Flush(ctx); err != nil {
		return err
	}
	r.show(report, false)
	return nil
}

// choose validates the request, and returns the start of the report and the steps to reverse.
func (r *rewinder) choose() (report rewindReport, steps []recording.Step, _ error) {
	report = rewindReport{
		SessionID:  r.journal.id,
		BeforeTurn: r.BeforeTurn,
		Files:      !r.ConversationOnly,
		Undo:       r.Undo,
		DryRun:     r.DryRun,
	}
	switch {
	case r.Undo:
		steps, err := r.chooseUndo(&report)
		return report, steps, err
	case r.timeline.IsRewound(r.BeforeTurn):
		return report, nil, fmt.Errorf("turn %d is already rewound; --undo brings it back until the next turn begins",
			r.BeforeTurn)
	case !r.timeline.HasTurn(r.BeforeTurn):
		return report, nil, fmt.Errorf("there is no turn %d; the last is %d", r.BeforeTurn, r.timeline.LastTurn)
	case r.ConversationOnly:
		return report, nil, nil
	}
	steps = recording.Since(r.steps, r.BeforeTurn, rewoundTo(r.history))
	if steps == nil {
		return report, nil, fmt.Errorf("the files of turn %d were not recorded, or were deleted after "+
			"HANDOFF_REWIND_DAYS; --conversation-only still works", r.BeforeTurn)
	}
	recorded := r.recordedTurns()
	for turn := r.BeforeTurn; turn <= r.timeline.LastTurn; turn++ {
		if _, ok := recorded[turn]; !ok {
			report.Unrecorded = append(report.Unrecorded, turn)
		}
	}
	return report, steps, nil
}

// rewoundTo maps the sequence number of each rewind and undo to its BeforeTurn.
func rewoundTo(history []event.Event) map[int64]int {
	turns := map[int64]int{}
	for _, e := range history {
		event.On(e, func(p event.Rewound) { turns[e.Seq] = p.BeforeTurn })
		event.On(e, func(p event.RewindUndone) { turns[e.Seq] = p.BeforeTurn })
	}
	return turns
}

func (r *rewinder) recordedTurns() map[int]rewind.Turn {
	turns := map[int]rewind.Turn{}
	for _, step := range r.steps {
		turns[step.Number] = rewind.Turn{
			Number:  step.Number,
			Changes: append(turns[step.Number].Changes, step.Changes...),
		}
	}
	return turns
}
