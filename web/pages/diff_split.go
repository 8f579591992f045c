package pages

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/patch"
)

const (
	// layoutCookie remembers whether a browser shows diffs split or unified. A person's phone has its own.
	layoutCookie = "diff_layout"
	layoutLife   = 365 * 24 * time.Hour
	splitLayout  = "split"
)

// rowPair is a line of the split view. A side may be nil. An unchanged line and a remark have only New.
type rowPair struct{ Old, New *diffRow }

// Pairs returns the file's rows side by side.
func (f diffFile) Pairs() (pairs []rowPair) {
	rows := make([]patch.Row, len(f.Rows))
	for i, row := range f.Rows {
		rows[i] = row.Row
	}
	for _, at := range patch.Pairs(rows) {
		var pair rowPair
		if at.Old >= 0 && at.Old != at.New {
			pair.Old = &f.Rows[at.Old]
		}
		if at.New >= 0 {
			pair.New = &f.Rows[at.New]
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

func (h *reviewHandlers) wantsSplit(c *gin.Context) bool {
	return h.cookies.Get(c, layoutCookie) == splitLayout
}

// chooseLayout remembers a layout, and returns to the same comparison on "Files changed".
func (h *reviewHandlers) chooseLayout(c *gin.Context) error {
	h.cookies.Set(c, layoutCookie, c.Param("layout"), layoutLife)
	c.Redirect(http.StatusSeeOther, "/tasks/"+c.Param("id")+"/files?"+c.Request.URL.Query().Encode())
	return nil
}
