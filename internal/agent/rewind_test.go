package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func TestARewindAndItsUndoAreReplayed(t *testing.T) {
	h := newHarness(t, model.Anthropic, mt.Bash("echo first"), mt.Bash("echo second"), done)
	h.outcome()
	add := func(p event.Payload) { h.log.stored = append(h.log.stored, event.New(p)) }

	add(event.Rewound{BeforeTurn: 1})
	add(event.RewindUndone{})
	assert.Equal(t, "Done.", h.outcome().Answer)
	assert.Len(t, h.server.Requests(""), 3, "the undo brought the answer back")

	add(event.CompactionComplete{Success: true, SummaryContent: "a later summary"})
	add(event.Rewound{
		BeforeTurn: 2,
		Files:      true,
		Skipped:    []event.SkippedFile{{Path: "mine.txt", Reason: "user_modified"}},
	})
	h.outcome()
	resumed := string(h.server.Requests("")[3].Body)
	assert.Contains(t, resumed, "echo first")
	assert.Contains(t, resumed, "mine.txt")
	assert.NotContains(t, resumed, "echo second")
	assert.NotContains(t, resumed, "a later summary")
	assert.Equal(t, "4", payloads[event.TurnStart](h.log.stored)[3].TurnID)

	for i, e := range h.log.stored {
		h.log.stored[i] = e.At("session", int64(i+1))
	}
	timeline := event.TimelineOf(h.log.stored)
	_, undoable := timeline.Undoable()
	assert.False(t, undoable, "a turn has begun since")
	assert.True(t, timeline.HasTurn(1) && timeline.IsRewound(2) && timeline.IsRewound(3) && timeline.HasTurn(4))
}
