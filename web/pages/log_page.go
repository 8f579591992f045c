package pages

import (
	"context"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	// logPageSize is how many events a page has, before it is widened to whole turns of the main agent.
	logPageSize = 400
	// subagentPageSize is how many entries of one sub-agent a page shows. A sub-agent's whole run is inside one turn of
	// the main agent, so logPageSize does not limit it.
	subagentPageSize = 100
	searchStep       = 100
)

// logPage has the entries of one agent whose first events are in the range (After, Upto].
type logPage struct {
	TaskID string
	// Under is the sequence number of the call that started the sub-agent, or 0 for the main agent.
	Under       int64
	After, Upto int64
	Entries     []*entry
}

// turnSoFar returns the events of the main agent's turn that is in progress at seq, up to and including seq.
func (h *taskHandlers) turnSoFar(ctx context.Context, taskID string, seq int64) (turn []event.Event, err error) {
	for ; seq > 0; seq -= searchStep {
		events, err := h.store.Events(ctx, taskID, max(0, seq-searchStep), int(min(seq, searchStep)))
		if err != nil || len(events) == 0 {
			return nil, err
		}
		for i, e := range slices.Backward(events) {
			if endsMainTurn(e) {
				return append(events[i+1:], turn...), nil
			}
		}
		turn = append(events, turn...)
	}
	return turn, nil
}

// remainderOfTurn returns the events after seq, to the end of the main agent's turn or of the log.
func (h *taskHandlers) remainderOfTurn(ctx context.Context, taskID string, seq int64) (turn []event.Event, err error) {
	for ; ; seq += searchStep {
		events, err := h.store.Events(ctx, taskID, seq, searchStep)
		turn = append(turn, events...)
		if err != nil || len(events) < searchStep || slices.ContainsFunc(events, endsMainTurn) {
			return turn, err
		}
	}
}

func (h *taskHandlers) loadLog(ctx context.Context, taskID string, upto int64) (logPage, error) {
	from := max(0, upto-logPageSize)
	before, err := h.turnSoFar(ctx, taskID, from)
	if err != nil {
		return logPage{}, err
	}
	events, err := h.store.Events(ctx, taskID, from, int(upto-from))
	page := logPage{TaskID: taskID, After: from - int64(len(before)), Upto: upto}
	if err != nil {
		return page, err
	}
	page = treeOf(taskID, append(before, events...)).fill(page)
	return page, h.markRewound(ctx, page)
}

// loadSubagentLog reads the whole turn, because a call that began by upto may have ended after it.
func (h *taskHandlers) loadSubagentLog(ctx context.Context, taskID string, under, upto int64) (logPage, error) {
	before, err := h.turnSoFar(ctx, taskID, under)
	if err != nil {
		return logPage{}, err
	}
	after, err := h.remainderOfTurn(ctx, taskID, under)
	byAgent := treeOf(taskID, append(before, after...))
	byAgent[under] = slices.DeleteFunc(byAgent[under], func(e *entry) bool { return e.Seq > upto })
	return byAgent.fill(logPage{TaskID: taskID, Under: under}), err
}

// tree groups entries by agent. Its key is the same as logPage.Under.
type tree map[int64][]*entry

func treeOf(taskID string, events []event.Event) tree {
	byAgent := tree{}
	for _, item := range newTimeline(taskID).fold(events) {
		var under int64
		if item.Parent != nil {
			under = item.Parent.Seq
		}
		byAgent[under] = append(byAgent[under], item)
	}
	return byAgent
}

// fill gives a page its entries, and each sub-agent among them a page of its own.
func (t tree) fill(page logPage) logPage {
	page.Entries = t[page.Under]
	if hidden := len(page.Entries) - subagentPageSize; page.Under > 0 && hidden > 0 {
		page.After = page.Entries[hidden-1].Seq
		page.Entries = page.Entries[hidden:]
	}
	for _, item := range page.Entries {
		if item.Subagent != nil {
			item.Subagent.Log = t.fill(logPage{TaskID: page.TaskID, Under: item.Seq})
		}
	}
	return page
}

func (h *taskHandlers) showEarlierEntries(c *gin.Context) error {
	upto, err := httpx.WholeNumber("upto", c.Query("upto"))
	if err != nil {
		return err
	}
	under, err := httpx.WholeNumber("under", c.Query("under"))
	if err != nil {
		return err
	}
	var page logPage
	if under > 0 {
		page, err = h.loadSubagentLog(c.Request.Context(), c.Param("id"), under, upto)
	} else {
		page, err = h.loadLog(c.Request.Context(), c.Param("id"), upto)
	}
	if err != nil {
		return err
	}
	return h.html.fragment(c, http.StatusOK, "entries", page)
}
