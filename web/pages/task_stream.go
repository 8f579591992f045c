package pages

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/web/stream"
)

// stateRegions are the templates of a task's page that depend on the task and the visitor, and not on the log.
var stateRegions = []string{
	"task-head", "review", "question", "plan", "push-approval", "report", "summary", "pictures",
	"flags", "checks", "inbox", "send",
	"findings", "checkout", "needs-you",
}

// liveState is what a task's page shows besides the log.
type liveState struct {
	// task stays the same pointer while the task is unchanged. Watchers share it, and must not modify it.
	task *task.Task
	// draft is the HTML of the reply that the model is still writing, escaped for a JSON string.
	draft string
}

func (h *taskHandlers) streamTask(c *gin.Context) error {
	t, err := h.store.Task(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	return h.feeds.Serve(c, t.ID, &liveWriter{taskPage: h, c: c, regions: newPatcher(h.html)})
}

// liveRenderer renders the updates of a task's page that are the same for every visitor.
type liveRenderer struct {
	taskPage *taskHandlers
	patch    *patcher
	timeline *timeline
	state    liveState
	// draft is the reply that is arriving in pieces.
	draft event.AssistantMessage
	// lastReplyID names the last stored reply, whose pieces may still arrive late and are then ignored.
	lastReplyID string
}

func (h *taskHandlers) newLiveRenderer(
	ctx context.Context, taskID string, after int64,
) (stream.Renderer[liveState], error) {
	// Later events can update the calls and sub-agents of the current turn, so the timeline needs its start.
	turn, err := h.turnSoFar(ctx, taskID, after)
	if err != nil {
		return nil, fmt.Errorf("reading the current turn: %w", err)
	}
	r := &liveRenderer{taskPage: h, patch: newPatcher(h.html), timeline: newTimeline(taskID)}
	r.timeline.fold(turn)
	return r, nil
}

// Render puts a new diff in the same chunk as the events that caused it, so a client that resumes has both or neither.
func (r *liveRenderer) Render(ctx context.Context, stored, ephemeral []event.Event) (string, error) {
	// Stored events come first, so that a complete reply cancels those of its pieces that arrive with it.
	events := slices.Concat(stored, ephemeral)
	for _, e := range events {
		r.followDraft(e)
	}
	for _, changed := range r.timeline.fold(events) {
		r.patch.add("entry", changed)
	}
	remarked, err := r.taskPage.remarkedEntries(ctx, r.timeline.taskID, stored)
	if err != nil {
		return "", fmt.Errorf("reading the rewound turns: %w", err)
	}
	for _, item := range remarked {
		r.patch.add("entry", item)
	}
	if slices.ContainsFunc(stored, func(e event.Event) bool { return e.Type == event.FilesChanged{}.EventType() }) {
		diff, err := r.taskPage.loadDiff(ctx, r.timeline.taskID, diffQuery{})
		if err != nil {
			return "", err
		}
		r.patch.region("diff", diff)
	}
	return r.patch.take()
}

func (r *liveRenderer) State(ctx context.Context, reload bool) (liveState, error) {
	known := r.state.task
	// The first pieces of a reply can arrive before the notice that the task has started working.
	mayHaveStarted := known != nil && known.Phase != task.Working && r.draft.Content != ""
	if reload || known == nil || mayHaveStarted {
		current, err := r.taskPage.loadTask(ctx, r.timeline.taskID)
		if err != nil {
			return liveState{}, fmt.Errorf("reading the task: %w", err)
		}
		if !reflect.DeepEqual(&current, known) {
			r.state.task = &current
		}
	}
	if r.state.task.Phase != task.Working {
		r.draft = event.AssistantMessage{}
	}
	r.patch.region("draft", r.draft.Content)
	draft, err := r.patch.take()
	if draft != "" {
		r.state.draft = draft
	}
	return r.state, err
}

// followDraft leaves out sub-agents, whose replies show in their nodes once they are whole.
func (r *liveRenderer) followDraft(e event.Event) {
	if e.AgentID != "" {
		return
	}
	if reply, ok := event.As[event.AssistantMessage](e); ok {
		r.draft = event.AssistantMessage{}
		r.lastReplyID = reply.MessageID
	} else if delta, ok := event.As[event.MessageDelta](e); ok && delta.MessageID != r.lastReplyID {
		if delta.MessageID != r.draft.MessageID {
			r.draft = event.AssistantMessage{MessageID: delta.MessageID}
		}
		r.draft.Content = untrusted.Clip(r.draft.Content+delta.DeltaContent, maxShownBytes)
	}
}

// liveWriter keeps one open task page up to date. It renders the state regions for that page's own visitor.
type liveWriter struct {
	taskPage *taskHandlers
	c        *gin.Context
	regions  *patcher
	// shown is the state that the page has.
	shown liveState
	// pending is the last chunk. It is held back and sent in one event with the state,
	// so that a complete reply appears at the same moment as its draft disappears.
	pending stream.Chunk
}

func (w *liveWriter) WriteChunk(chunk stream.Chunk) {
	stream.WriteJSONString(w.c, w.pending.LastSeq, w.pending.Text)
	w.pending = chunk
}

func (w *liveWriter) WriteState(state liveState, refresh bool) error {
	// A refresh picks up changes to the visitor's rights, and times such as "2 minutes ago".
	if refresh || state.task != w.shown.task {
		view := w.taskPage.stateOf(w.c, *state.task)
		for _, name := range stateRegions {
			w.regions.region(name, view)
		}
	}
	if w.findingsChanged(*state.task) {
		diff, err := w.taskPage.loadDiff(w.c.Request.Context(), state.task.ID, diffQuery{})
		if err != nil {
			return err
		}
		w.regions.add("diff", diff)
	}
	if refresh {
		w.regions.region("banners", w.taskPage.html.banners(w.c))
	}
	regions, err := w.regions.take()
	if err != nil {
		return err
	}
	draft := ""
	if state.draft != w.shown.draft {
		draft = state.draft
	}
	stream.WriteJSONString(w.c, w.pending.LastSeq, w.pending.Text, regions, draft)
	w.pending.Text = ""
	w.shown = state
	return nil
}

// findingsChanged reports whether the diff on the page may show other findings than the task has.
func (w *liveWriter) findingsChanged(t task.Task) bool {
	if w.shown.task == nil {
		return len(t.Findings) > 0 || len(fileFlagsOf(t)) > 0
	}
	return !slices.Equal(openFindingsOf(*w.shown.task), openFindingsOf(t)) ||
		!slices.Equal(fileFlagsOf(*w.shown.task), fileFlagsOf(t))
}
