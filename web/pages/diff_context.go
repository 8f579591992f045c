package pages

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// expansionStep is how many hidden lines one press shows beside a hunk.
const expansionStep = 20

// expander is a button that shows hidden lines.
type expander struct{ Label, Address string }

// offerExpansion gives each remark the buttons that show the lines that it hides.
func (f *diffFile) offerExpansion() {
	for i := range f.Rows {
		if row := &f.Rows[i]; row.Gap.From > 0 && f.links != nil {
			row.Expanders = expandersOf(row.Gap.Span, fmt.Sprintf("%s&split=%t", f.Address("lines"), f.Split))
		}
	}
}

func expandersOf(hidden patch.Span, address string) (buttons []expander) {
	add := func(label string, from, to int64) {
		buttons = append(buttons, expander{
			Label: label,
			Address: fmt.Sprintf(
				"%s&gap_from=%d&gap_to=%d&first=%d&last=%d",
				address,
				hidden.From,
				hidden.To,
				from,
				to,
			),
		})
	}
	count := hidden.To - hidden.From + 1
	isLast := hidden.To == 0
	isLong := count > expansionStep
	if isLast || isLong && hidden.From > 1 {
		add(fmt.Sprintf("↓ %d more", expansionStep), hidden.From, hidden.From+expansionStep-1)
	}
	if isLong {
		add(fmt.Sprintf("↑ %d more", expansionStep), hidden.To-expansionStep+1, hidden.To)
	}
	if isLast {
		add("Show the rest", hidden.From, hidden.From+maxFileLines-1)
	} else if count <= maxFileLines {
		add("Show "+task.Count(int(count), "line"), hidden.From, hidden.To)
	}
	return buttons
}

// showHiddenLines responds with the rows that replace a remark.
func (h *reviewHandlers) showHiddenLines(c *gin.Context) error {
	var invalid []error
	number := func(name string) int64 {
		n, err := httpx.WholeNumber(name, c.Query(name))
		invalid = append(invalid, err)
		return n
	}
	hidden := patch.Span{From: number("gap_from"), To: number("gap_to")}
	shown := patch.Span{From: number("first"), To: number("last")}
	if err := errors.Join(invalid...); err != nil {
		return err
	}
	shown.To = min(shown.To, shown.From+maxFileLines-1)
	changed, err := h.changedFile(c)
	if err != nil {
		return err
	}
	rows, err := h.review.Expand(c.Request.Context(), changed, hidden, shown)
	if err != nil {
		return err
	}
	view, err := h.loadFiles(c, diffQuery{path: changed.Path})
	if err != nil {
		return err
	}
	file := diffFile{File: changed.File, Rows: highlighted(changed.File, rows), links: view.Diff.links}
	view.offerComments(&file)
	file.Split = c.Query("split") == "true"
	file.offerExpansion()
	if file.Split {
		return h.html.fragment(c, http.StatusOK, "diff-pairs", file)
	}
	return h.html.fragment(c, http.StatusOK, "diff-rows", file)
}
