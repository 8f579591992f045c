package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/event"
)

const (
	// logPageSize is how many events a page has, before it is widened to whole turns of the main agent.
	logPageSize = 400
	// subagentPageSize bounds the entries in one node, since such a turn can be of any length.
	subagentPageSize = 100
	searchStep       = 100
)

// logPage is one agent's entries that begin after one place in a task's log, up to and including another.
type logPage struct {
	TaskID string
	// Under is the entry of the call that started the agent, or 0 for the main agent.
	Under       int64
	After, Upto int64
	Entries     []*entry
}

// turnSoFar returns the events up to and including seq, from the start of the main agent's turn that is open there.
func (s *server) turnSoFar(ctx context.Context, taskID string, seq int64) (turn []event.Event, err error) {
	for ; seq > 0; seq -= searchStep {
		events, err := s.store.Events(ctx, taskID, max(0, seq-searchStep), int(min(seq, searchStep)))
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

// restOfTurn returns the events after seq, to the end of the main agent's turn or of the log.
func (s *server) restOfTurn(ctx context.Context, taskID string, seq int64) (turn []event.Event, err error) {
	for ; ; seq += searchStep {
		events, err := s.store.Events(ctx, taskID, seq, searchStep)
		turn = append(turn, events...)
		if err != nil || len(events) < searchStep || slices.ContainsFunc(events, endsMainTurn) {
			return turn, err
		}
	}
}

func (s *server) loadLog(ctx context.Context, taskID string, upto int64) (logPage, error) {
	from := max(0, upto-logPageSize)
	before, err := s.turnSoFar(ctx, taskID, from)
	if err != nil {
		return logPage{}, err
	}
	events, err := s.store.Events(ctx, taskID, from, int(upto-from))
	page := logPage{TaskID: taskID, After: from - int64(len(before)), Upto: upto}
	if err != nil {
		return page, err
	}
	page = treeOf(taskID, append(before, events...)).fill(page)
	return page, s.markRewound(ctx, page)
}

// loadSubagentLog reads the whole turn, because a call that began by upto may have ended after it.
func (s *server) loadSubagentLog(ctx context.Context, taskID string, under, upto int64) (logPage, error) {
	before, err := s.turnSoFar(ctx, taskID, under)
	if err != nil {
		return logPage{}, err
	}
	rest, err := s.restOfTurn(ctx, taskID, under)
	byAgent := treeOf(taskID, append(before, rest...))
	byAgent[under] = slices.DeleteFunc(byAgent[under], func(e *entry) bool { return e.Seq > upto })
	return byAgent.fill(logPage{TaskID: taskID, Under: under}), err
}

// tree holds each agent's entries, by logPage.Under.
type tree map[int64][]*entry

func treeOf(taskID string, events []event.Event) tree {
	byAgent := tree{}
	for _, made := range newTimeline(taskID).fold(events) {
		var under int64
		if made.Parent != nil {
			under = made.Parent.Seq
		}
		byAgent[under] = append(byAgent[under], made)
	}
	return byAgent
}

func (t tree) fill(page logPage) logPage {
	page.Entries = t[page.Under]
	if hidden := len(page.Entries) - subagentPageSize; page.Under > 0 && hidden > 0 {
		page.After = page.Entries[hidden-1].Seq
		page.Entries = page.Entries[hidden:]
	}
	for _, made := range page.Entries {
		if made.Subagent != nil {
			made.Subagent.Log = t.fill(logPage{TaskID: page.TaskID, Under: made.Seq})
		}
	}
	return page
}

func (s *server) showEarlierEntries(c *gin.Context) error {
	upto, err := wholeNumber("upto", c.Query("upto"))
	if err != nil {
		return err
	}
	under, err := wholeNumber("under", c.Query("under"))
	if err != nil {
		return err
	}
	var page logPage
	if under > 0 {
		page, err = s.loadSubagentLog(c.Request.Context(), c.Param("id"), under, upto)
	} else {
		page, err = s.loadLog(c.Request.Context(), c.Param("id"), upto)
	}
	if err != nil {
		return err
	}
	return s.fragment(c, http.StatusOK, "entries", page)
}
