package web

import (
	"context"
	"net/http"

	"github.com/gin-gonic/gin"
)

const (
	logPageSize = 400
	// logMargin is read beyond a page's ends, to join a call and its result across them.
	logMargin = 64
)

// logPage is the entries that begin after one place in a task's log, up to and including another.
type logPage struct {
	TaskID      string
	After, Upto int64
	Entries     []*entry
}

func (s *server) loadLog(ctx context.Context, taskID string, upto int64) (logPage, error) {
	page := logPage{TaskID: taskID, After: max(0, upto-logPageSize), Upto: upto}
	events, err := s.Store.Events(ctx, taskID, max(0, page.After-logMargin), logPageSize+2*logMargin)
	var folded timeline
	for _, e := range events {
		if made := folded.add(e); made != nil && made.Seq == e.Seq && e.Seq > page.After && e.Seq <= upto {
			page.Entries = append(page.Entries, made)
		}
	}
	return page, err
}

func (s *server) showEarlierEntries(c *gin.Context) error {
	upto, err := wholeNumber("upto", c.Query("upto"))
	if err != nil {
		return err
	}
	page, err := s.loadLog(c.Request.Context(), c.Param("id"), upto)
	if err != nil {
		return err
	}
	return s.fragment(c, http.StatusOK, "entries", page)
}
