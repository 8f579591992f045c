package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/local/recording"
)

// lastRewind returns the newest rewind that can be undone. Unlike Timeline.Undoable, it also finds a rewind that later
// turns have followed, as long as that rewind restored files: an undo can still bring those back.
func lastRewind(history []event.Event) (event.Event, bool) {
	var open []event.Event
	for _, e := range history {
		event.On(e, func(event.Rewound) { open = append(open, e) })
		event.On(e, func(event.RewindUndone) { open = open[:max(0, len(open)-1)] })
		event.On(e, func(event.TurnStart) { open = slices.DeleteFunc(open, restoredNothing) })
	}
	if len(open) == 0 {
		return event.Event{}, false
	}
	return open[len(open)-1], true
}

func restoredNothing(e event.Event) (nothing bool) {
	event.On(e, func(p event.Rewound) { nothing = len(p.Restored) == 0 })
	return nothing
}

// lastRewoundSession returns the ID of the directory's session that has the newest rewind to undo, or "".
func (o Options) lastRewoundSession() (id string) {
	entries, _ := os.ReadDir(o.sessionsDir()) // A missing directory means that there are no sessions.
	var newest event.Event
	for _, entry := range entries {
		// A log that cannot be read has nothing to undo.
		content, _ := os.ReadFile(filepath.Join(o.sessionsDir(), entry.Name()))
		if !bytes.Contains(content, []byte(event.Rewound{}.EventType())) {
			continue
		}
		history, _, _ := readEvents(bytes.NewReader(content))
		if last, ok := lastRewind(history); ok && last.Timestamp.After(newest.Timestamp) {
			id = strings.TrimSuffix(entry.Name(), logSuffix)
			newest = last
		}
	}
	return id
}

// chooseUndo fills in the report for an undo, and returns the steps that the last rewind recorded.
func (r *rewinder) chooseUndo(report *rewindReport) ([]recording.Step, error) {
	last, ok := lastRewind(r.history)
	if !ok {
		return nil, errors.New("there is no rewind to undo")
	}
	event.On(last, func(p event.Rewound) {
		report.BeforeTurn = p.BeforeTurn
		report.Files = p.Files
	})
	_, inTime := r.timeline.Undoable()
	report.FilesOnly = !inTime
	steps := slices.DeleteFunc(r.steps, func(s recording.Step) bool { return s.Seq != last.Seq })
	if len(steps) == 0 && !inTime {
		return nil, fmt.Errorf("the files of the rewind to before turn %d were deleted after HANDOFF_REWIND_DAYS",
			report.BeforeTurn)
	}
	return steps, nil
}

// Recover copies every file that a rewind or an undo replaced in the directory to a new folder.
func Recover(ctx context.Context, o Options, folder string) error {
	store, err := recording.Open(o.DataDir, o.Dir)
	if err != nil {
		return err
	}
	defer store.Close()
	paths, err := store.Recover(ctx, folder)
	if err != nil {
		return err
	}
	out := newOutput(o)
	if o.JSON {
		out.printJSON(map[string]any{"recovered": paths})
		return nil
	}
	for _, path := range paths {
		out.print(o.Stdout, fmt.Sprintf("Recovered %q", path))
	}
	return nil
}
