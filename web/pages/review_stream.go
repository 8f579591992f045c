package pages

import (
	"reflect"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/stream"
)

// Stream returns the address of the page's live updates. It says which diff and how many threads the page has.
func (v filesView) Stream() string {
	query := queryOf(v.Range)
	query.Set("version", v.Version)
	query.Set("threads", strconv.Itoa(len(v.Threads)))
	return "/tasks/" + v.State.ID + "/files/live?" + query.Encode()
}

// filesUpdate brings the heading and the threads on "Files changed" up to date, and names what only a reload can show.
type filesUpdate struct {
	filesView
	FilesMoved bool
	NewThreads int
}

// filesState is what the heading and the threads on a page depend on. It is much cheaper to read than the diff.
type filesState struct {
	threads thread.List
	phase   task.Phase
	commit  string
	// doubt is why the commit is not verified.
	doubt string
}

func (h *reviewHandlers) streamFiles(c *gin.Context) error {
	known, err := httpx.WholeNumber("threads", c.Query("threads"))
	if err != nil {
		return err
	}
	patch := newPatcher(h.html)
	var shown filesState
	return h.streams.ServeTopic(c, c.Param("id"), func(bool) error {
		current, err := h.filesStateOf(c)
		if err != nil || reflect.DeepEqual(current, shown) {
			return err
		}
		shown = current
		view, err := h.loadFiles(c, diffQuery{})
		if err != nil {
			return err
		}
		patch.region("files-update", filesUpdate{
			filesView:  view,
			FilesMoved: view.Version != c.Query("version"),
			NewThreads: max(0, len(view.Threads)-int(known)),
		})
		html, err := patch.take()
		if err != nil {
			return err
		}
		stream.WriteJSONString(c, 0, html)
		return nil
	})
}

func (h *reviewHandlers) filesStateOf(c *gin.Context) (filesState, error) {
	t, err := h.store.Task(c.Request.Context(), c.Param("id"))
	if err != nil {
		return filesState{}, err
	}
	threads, err := h.store.Threads(c.Request.Context(), t.ID)
	return filesState{threads: threads, phase: t.Phase, commit: t.HeadSHA, doubt: t.WhyNotVerified()}, err
}
