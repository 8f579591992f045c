package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const taskPause = 50 * time.Millisecond

// logReader hands out each stored event of a task once, in order.
type logReader struct {
	*server
	taskID string
	after  int64
}

// resumeLog starts where a reconnecting client says that it was, or else at the query's "after".
func (s *server) resumeLog(c *gin.Context, taskID string) (*logReader, error) {
	after, err := wholeNumber("Last-Event-ID or after", cmp.Or(c.GetHeader("Last-Event-ID"), c.Query("after")))
	return &logReader{server: s, taskID: taskID, after: after}, err
}

// catchUp passes on what is new, a batch at a time.
func (r *logReader) catchUp(ctx context.Context, take func([]event.Event) error) error {
	for {
		events, err := r.Store.Events(ctx, r.taskID, r.after, logPageSize)
		if err != nil || len(events) == 0 {
			return err
		}
		r.after = events[len(events)-1].Seq
		if err := take(events); err != nil || len(events) < logPageSize {
			return err
		}
	}
}

// taskStream keeps one open task page up to date.
type taskStream struct {
	c        *gin.Context
	log      *logReader
	page     *patcher
	timeline *timeline
	working  bool
	// draft is the reply that is arriving. Pieces of the one that was stored last may still trail in.
	draft       event.AssistantMessage
	lastReplyID string
}

func (s *server) streamTask(c *gin.Context) error {
	ctx := c.Request.Context()
	t, err := s.Store.Task(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	log, err := s.resumeLog(c, t.ID)
	if err != nil {
		return err
	}
	stream := &taskStream{c: c, log: log, page: s.newPatcher(), timeline: newTimeline(t.ID)}
	// The page may show calls and sub-agents that are still at work.
	shown, err := s.turnSoFar(ctx, t.ID, log.after)
	if err != nil {
		return err
	}
	stream.timeline.fold(shown)
	return s.follow(c, t.ID, taskPause, stream.tell)
}

func (t *taskStream) tell(latest news) error {
	// The log comes first, so that a stored reply voids its pieces that are still on their way.
	if err := t.log.catchUp(t.c.Request.Context(), t.showStored); err != nil {
		return err
	}
	if latest.stored || !t.working {
		if err := t.showState(); err != nil {
			return err
		}
	}
	t.show(latest.ephemeral)
	if !t.working {
		t.draft = event.AssistantMessage{}
	}
	t.page.region("draft", t.draft.Content)
	return t.page.flush(t.c, t.log.after)
}

// showStored sends a batch with the diff that it leads to, so that resuming after it misses nothing.
func (t *taskStream) showStored(events []event.Event) error {
	t.show(events)
	t.page.region("draft", t.draft.Content)
	if slices.ContainsFunc(events, func(e event.Event) bool { return e.Type == event.FilesChanged{}.EventType() }) {
		diff, err := t.log.loadDiff(t.c.Request.Context(), t.log.taskID, diffQuery{})
		if err != nil {
			return err
		}
		t.page.region("diff", diff)
	}
	return t.page.flush(t.c, t.log.after)
}

func (t *taskStream) showState() error {
	current, err := t.log.shownTask(t.c.Request.Context(), t.log.taskID)
	if err != nil {
		return err
	}
	t.working = current.Phase == task.Working
	t.page.region("banners", t.log.banners(t.c))
	state := t.log.stateOf(t.c, current)
	for _, name := range []string{"task-head", "review", "question", "plan", "push-approval", "report", "summary", "flags", "checks", "inbox", "send"} {
		t.page.region(name, state)
	}
	return nil
}

func (t *taskStream) show(events []event.Event) {
	for _, e := range events {
		t.followDraft(e)
	}
	for _, changed := range t.timeline.fold(events) {
		t.page.add("entry", changed)
	}
}

// followDraft leaves out sub-agents, whose replies show in their nodes once they are whole.
func (t *taskStream) followDraft(e event.Event) {
	if e.AgentID != "" {
		return
	}
	if reply, ok := event.As[event.AssistantMessage](e); ok {
		t.draft, t.lastReplyID = event.AssistantMessage{}, reply.MessageID
	} else if delta, ok := event.As[event.MessageDelta](e); ok && delta.MessageID != t.lastReplyID {
		if delta.MessageID != t.draft.MessageID {
			t.draft = event.AssistantMessage{MessageID: delta.MessageID}
		}
		t.draft.Content = untrusted.Clip(t.draft.Content+delta.DeltaContent, maxShownBytes)
	}
}
