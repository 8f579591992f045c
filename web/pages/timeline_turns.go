package pages

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func (t *timeline) followTurns(e event.Event) {
	event.On(e, func(p event.TurnStart) {
		// A turn that a question paused starts again with the same number, and gets no second heading.
		if turn, _ := strconv.Atoi(p.TurnID); e.AgentID == "" && turn != t.turn {
			t.turn = turn
			t.newEntry(e).StartsTurn = true
		}
	})
	event.On(e, func(p event.Rewound) {
		t.turn = 0
		t.newEntry(e).Note = rewindNote(p, fmt.Sprint("rewound to before turn ", p.BeforeTurn))
	})
	event.On(e, func(p event.RewindUndone) { t.newEntry(e).Note = rewindNote(event.Rewound(p), "undid the rewind") })
}

func rewindNote(p event.Rewound, what string) *note {
	text := cmp.Or(p.By, "A person") + " " + what
	if p.Files {
		text += ", which restored " + task.Count(len(p.Restored), "file")
	} else {
		text += ", and kept the files"
	}
	if len(p.Skipped) > 0 {
		text += " and left " + task.Count(len(p.Skipped), "other")
	}
	return &note{"warning", text + "."}
}

func (h *taskHandlers) markRewound(ctx context.Context, page logPage) error {
	t, err := h.store.Task(ctx, page.TaskID)
	if err != nil || len(t.Rewinds) == 0 {
		return err
	}
	events, err := h.store.MainEvents(ctx, page.TaskID, event.TimelineTypes...)
	turns := event.TimelineOf(events)
	for _, item := range page.Entries {
		item.IsRewound = turns.IsRewound(item.Turn)
	}
	return err
}
