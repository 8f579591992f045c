package pages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	turns, err := h.store.MainEvents(ctx, page.TaskID, event.TimelineTypes...)
	markRewoundIn(event.TimelineOf(turns), page.Entries)
	return err
}

// markRewoundIn leaves out notes, which say what happened and were never part of the conversation.
func markRewoundIn(turns *event.Timeline, entries []*entry) {
	for _, item := range entries {
		item.IsRewound = item.Note == nil && !turns.Includes(item.Seq)
	}
}

func isRewindOrUndo(e event.Event) bool {
	return e.Type == event.Rewound{}.EventType() || e.Type == event.RewindUndone{}.EventType()
}

// remarkedEntries returns the main agent's entries from the first one that the new events have rewound or brought back.
func (h *taskHandlers) remarkedEntries(ctx context.Context, taskID string, added []event.Event) ([]*entry, error) {
	if !slices.ContainsFunc(added, isRewindOrUndo) {
		return nil, nil
	}
	turns, err := h.store.MainEvents(ctx, taskID, event.TimelineTypes...)
	if err != nil {
		return nil, err
	}
	last := added[len(added)-1].Seq
	timelineUpto := func(seq int64) *event.Timeline {
		return event.TimelineOf(slices.DeleteFunc(slices.Clone(turns), func(e event.Event) bool { return e.Seq > seq }))
	}
	before := timelineUpto(added[0].Seq - 1)
	now := timelineUpto(last)
	first := slices.IndexFunc(turns, func(e event.Event) bool { return before.Includes(e.Seq) != now.Includes(e.Seq) })
	if first < 0 {
		return nil, nil
	}
	after := turns[first].Seq - 1
	events, err := h.store.Events(ctx, taskID, after, int(last-after))
	entries := treeOf(taskID, events).fill(logPage{TaskID: taskID}).Entries
	markRewoundIn(now, entries)
	for _, item := range entries {
		item.OnlyReplaces = true
	}
	return entries, err
}
