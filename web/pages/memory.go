package pages

import (
	"errors"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/web/internal/httpx"
)

const memoryPath = "/memory"

// memoryHandlers serves a repository's memory. It is a settings tab, but unlike the others it is not only for admins.
type memoryHandlers struct {
	memories *review.Memories
	tabs     *tabHandlers
}

func (h *memoryHandlers) route(routes *httpx.Routes) {
	level := httpx.RepositoryLevel
	page := tab{memoryPath, "Memory", "memory", h.show, h.save}
	routes.Get(level.Pages+memoryPath, httpx.RepoReader, h.tabs.showTab(level, page))
	routes.Post(level.Pages+memoryPath, httpx.RepoWriter, h.tabs.saveTab(level, page))
}

type memoryView struct {
	*tabView
	review.Remembered
	Form     *form
	CanWrite bool
}

// CanChange reports whether the visitor can add, edit and accept facts. Deleting needs only CanWrite.
func (v memoryView) CanChange() bool { return v.CanWrite && v.Policy.Allowed }

// memoryGroup is the facts in one state.
type memoryGroup struct {
	State       memory.State
	Title, Hint string
	Facts       memory.List
}

// Groups puts what needs a decision first.
func (v memoryView) Groups() []memoryGroup {
	groups := []memoryGroup{
		{State: memory.Proposed, Title: "Proposed", Hint: "Active once their task is merged, or you accept them."},
		{State: memory.Stale, Title: "Stale", Hint: "The cited lines have changed. Edit one to confirm it."},
		{State: memory.Active, Title: "Active", Hint: "Tasks get the most relevant of these."},
	}
	for i, group := range groups {
		for _, m := range v.Facts {
			if m.State == group.State {
				groups[i].Facts = append(groups[i].Facts, m)
			}
		}
	}
	return groups
}

func (h *memoryHandlers) show(c *gin.Context, v *tabView) (any, error) {
	remembered, err := h.memories.List(c.Request.Context(), string(v.Scope))
	var values url.Values
	if m := remembered.Facts.Find(c.Query("edit")); m != nil {
		values = url.Values{"id": {m.ID}, "fact": {m.Fact}, "citations": {strings.Join(m.Places(), "\n")}}
	}
	visitor := httpx.VisitorOf(c)
	if !visitor.CanConfigure() {
		v.Tabs = nil
	}
	return memoryView{v, remembered, v.restore(c, newForm(c, "fact", values)), visitor.CanWrite()}, err
}

func (h *memoryHandlers) save(c *gin.Context, v *tabView) (err error) {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	repo := string(v.Scope)
	id := c.PostForm("id")
	if from := c.PostForm("task"); from != "" {
		v.next = "/tasks/" + url.PathEscape(from)
	}
	change := review.MemoryChange{
		Fact:      new(c.PostForm("fact")),
		Citations: new(strings.Split(c.PostForm("citations"), "\n")),
	}
	switch {
	case v.action == "accept":
		_, err = h.memories.Accept(ctx, repo, id)
	case v.action == "delete":
		err = h.memories.Delete(ctx, repo, id)
		if errors.Is(err, store.ErrNotFound) { // The form was sent twice.
			return nil
		}
	case v.action == "export":
		return h.export(c, v)
	case id != "":
		_, err = h.memories.Edit(ctx, by, repo, id, change)
	default:
		_, err = h.memories.Add(ctx, by, repo, change)
	}
	return err
}

func (h *memoryHandlers) export(c *gin.Context, v *tabView) error {
	ids := c.PostFormArray("ids")
	if len(ids) == 0 && c.PostForm("all") == "" {
		return refuse.Input("", "Tick the facts to add to AGENTS.md.")
	}
	if c.PostForm("all") != "" {
		ids = nil
	}
	t, err := h.memories.Export(c.Request.Context(), httpx.VisitorOf(c).User, string(v.Scope), ids)
	v.next = "/tasks/" + t.ID
	return err
}

func recallAside(p event.MemoriesRecalled) *aside {
	reader := "the agent"
	if p.For == event.ForSecondOpinion {
		reader = "the second opinion"
	}
	if len(p.Memories) == 0 {
		return &aside{Who: "Handoff", What: "no longer gives " + reader + " facts from memory", Text: "None is left."}
	}
	var items []string
	for _, m := range p.Memories {
		items = append(items, "- "+untrusted.Literal(memory.Line(m.Fact, m.Citations)))
	}
	return &aside{
		Who:  "Handoff",
		What: "gave " + reader + " " + task.Count(len(items), "fact") + " from memory",
		Text: strings.Join(items, "\n"),
	}
}
