package web

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// pageNarrator renders the parts of a task's page that are the same for everyone.
type pageNarrator struct {
	page     *patcher
	timeline *timeline
	scene    scene
	// draft is the reply that is arriving. Pieces of the one that was stored last may still trail in.
	draft       event.AssistantMessage
	lastReplyID string
}

func (s *server) newPageNarrator(ctx context.Context, taskID string, after int64) (narrator, error) {
	n := &pageNarrator{page: s.newPatcher(), timeline: newTimeline(taskID)}
	// The page may show calls and sub-agents that are still at work.
	shown, err := s.turnSoFar(ctx, taskID, after)
	n.timeline.fold(shown)
	return n, err
}

// narrate gives events with the diff that they lead to, so that resuming after them misses nothing.
func (n *pageNarrator) narrate(ctx context.Context, stored, ephemeral []event.Event) (string, error) {
	// The log comes first, so that a stored reply voids its pieces that are still on their way.
	events := slices.Concat(stored, ephemeral)
	for _, e := range events {
		n.followDraft(e)
	}
	for _, changed := range n.timeline.fold(events) {
		n.page.add("entry", changed)
	}
	if slices.ContainsFunc(stored, func(e event.Event) bool { return e.Type == event.FilesChanged{}.EventType() }) {
		diff, err := n.page.loadDiff(ctx, n.timeline.taskID, diffQuery{})
		if err != nil {
			return "", err
		}
		n.page.region("diff", diff)
	}
	return n.page.take()
}

func (n *pageNarrator) stage(ctx context.Context, reread bool) (scene, error) {
	last := n.scene.state
	// Pieces of a reply can overtake the notice that the work has begun.
	overtaken := n.draft.Content != "" && last != nil && last.task.Phase != task.Working
	if aged := last == nil || time.Since(last.read) > time.Minute; reread || aged || overtaken {
		current, err := n.page.shownTask(ctx, n.timeline.taskID)
		if err != nil {
			return scene{}, err
		}
		shown := &current
		if last != nil && reflect.DeepEqual(shown, last.task) {
			shown = last.task
		}
		if aged || shown != last.task {
			n.scene.state = &sharedState{task: shown, read: time.Now(), regions: map[audience][]string{}}
		}
	}
	if n.scene.state.task.Phase != task.Working {
		n.draft = event.AssistantMessage{}
	}
	n.page.region("draft", n.draft.Content)
	draft, err := n.page.take()
	if draft != "" {
		n.scene.draft = draft
	}
	return n.scene, err
}

// followDraft leaves out sub-agents, whose replies show in their nodes once they are whole.
func (n *pageNarrator) followDraft(e event.Event) {
	if e.AgentID != "" {
		return
	}
	if reply, ok := event.As[event.AssistantMessage](e); ok {
		n.draft = event.AssistantMessage{}
		n.lastReplyID = reply.MessageID
	} else if delta, ok := event.As[event.MessageDelta](e); ok && delta.MessageID != n.lastReplyID {
		if delta.MessageID != n.draft.MessageID {
			n.draft = event.AssistantMessage{MessageID: delta.MessageID}
		}
		n.draft.Content = untrusted.Clip(n.draft.Content+delta.DeltaContent, maxShownBytes)
	}
}
