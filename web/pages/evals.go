package pages

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/web/internal/httpx"
)

const evalsPath = "/evals"

// evalHandlers serves a repository's evals. Like memory, it is a settings tab that is not only for admins.
type evalHandlers struct {
	evals *delegate.Evals
	tabs  *tabHandlers
}

func (h *evalHandlers) route(routes *httpx.Routes) {
	level := httpx.RepositoryLevel
	page := tab{evalsPath, "Evals", "evals", h.show, h.save}
	routes.Get(level.Pages+evalsPath, httpx.RepoReader, h.tabs.showTab(level, page))
	routes.Post(level.Pages+evalsPath, httpx.RepoWriter, h.tabs.saveTab(level, page))
	routes.Get(level.Pages+evalsPath+"/progress", httpx.RepoReader, func(c *gin.Context) error {
		v, err := h.tabs.openTab(c, level, page)
		if err != nil {
			return err
		}
		report, err := h.loadReport(c, v)
		if err != nil {
			return err
		}
		return h.tabs.html.fragment(c, http.StatusOK, "eval-report", report)
	})
	page.save = h.makeDefault
	routes.Post(level.Pages+evalsPath+"/default", httpx.RepoAdmin, h.tabs.saveTab(level, page))
}

// evalsView is the list of runs and cases, unless it has a Report or a Comparison.
type evalsView struct {
	*tabView
	Report     *evalReport
	Comparison *evalComparison

	CanWrite       bool
	Runs           []eval.Run
	Cases          []eval.Case
	Form, CaseForm *form
	Choices        []evalChoices
	// Edited is the commit of the case in CaseForm.
	Edited string
}

// evalChoices is one group of checkboxes in the form for a new run.
type evalChoices struct {
	Name, Legend string
	Values       []string
}

func (h *evalHandlers) show(c *gin.Context, v *tabView) (_ any, err error) {
	visitor := httpx.VisitorOf(c)
	if !visitor.CanConfigure() {
		v.Tabs = nil
	}
	view := evalsView{tabView: v, CanWrite: visitor.CanWrite()}
	switch {
	case c.Query("attempt") != "":
		view.Comparison, err = h.loadComparison(c, v)
	case c.Query("run") != "":
		view.Report, err = h.loadReport(c, v)
	default:
		err = h.loadLists(c, &view)
	}
	return view, err
}

func (h *evalHandlers) loadLists(c *gin.Context, view *evalsView) (err error) {
	ctx := c.Request.Context()
	view.Runs, err = h.evals.Runs(ctx, string(view.Scope))
	if err != nil {
		return err
	}
	view.Cases, err = h.evals.Cases(ctx, string(view.Scope))
	if err != nil {
		return err
	}
	for _, known := range view.Cases {
		if known.Commit == c.Query("edit") {
			view.CaseForm = view.restore(c, newForm(c, "case", url.Values{"prompt": {known.Prompt}}))
			view.Edited = known.Commit
		}
	}
	models, err := h.tabs.settings.Models(ctx)
	if err != nil {
		return err
	}
	view.Choices = []evalChoices{{Name: "models", Legend: "Models"}}
	for _, m := range models {
		view.Choices[0].Values = append(view.Choices[0].Values, m.Name())
	}
	engines, err := h.tabs.settings.Engines(ctx)
	if err != nil {
		return err
	}
	if len(engines) > 0 {
		names := httpx.ListOf(engines, func(e settings.Engine) string { return e.Name })
		view.Choices = append(view.Choices, evalChoices{"engines", "Engines", append(names, settings.BuiltInEngine)})
	}
	view.Form = view.restore(c, newForm(c, "eval", url.Values{"last": {strconv.Itoa(delegate.DefaultEvalCases)}}))
	return nil
}

func (h *evalHandlers) save(c *gin.Context, v *tabView) (err error) {
	ctx := c.Request.Context()
	repo := string(v.Scope)
	switch v.action {
	case "start":
		v.next = runAddress(v, c.Query("run"))
		_, err = h.evals.Start(ctx, repo, c.Query("run"))
	case "stop":
		v.next = runAddress(v, c.Query("run"))
		_, err = h.evals.Stop(ctx, httpx.VisitorOf(c).User, repo, c.Query("run"))
	case "case":
		_, err = h.evals.ChangeCase(ctx, repo, c.Query("edit"), delegate.CaseChange{Prompt: postedIfSent(c, "prompt")})
	case "drop", "keep":
		_, err = h.evals.ChangeCase(
			ctx,
			repo,
			c.PostForm("commit"),
			delegate.CaseChange{Dropped: new(v.action == "drop")},
		)
	default:
		err = h.create(c, v)
	}
	return err
}

func (h *evalHandlers) create(c *gin.Context, v *tabView) (err error) {
	request := delegate.EvalRequest{
		Last: postedNumber[int](c, "last"), Models: c.PostFormArray("models"), Engines: c.PostFormArray("engines"),
		Efforts: postedWords(c, "efforts"), Agents: postedWords(c, "agents"), Instructions: c.PostForm("instructions"),
	}
	if budget := strings.TrimPrefix(strings.TrimSpace(c.PostForm("budget_usd")), "$"); budget != "" {
		request.BudgetUSD, err = strconv.ParseFloat(budget, 64)
		if err != nil || request.BudgetUSD == 0 {
			return refuse.Input("budget_usd", "The budget is a number of dollars above 0.")
		}
	}
	run, err := h.evals.Create(c.Request.Context(), httpx.VisitorOf(c).User, string(v.Scope), request)
	v.next = runAddress(v, run.ID)
	return err
}

func (h *evalHandlers) makeDefault(c *gin.Context, v *tabView) error {
	v.next = runAddress(v, c.Query("run")) + "&saved=default"
	return h.evals.MakeDefault(c.Request.Context(), httpx.VisitorOf(c).User, string(v.Scope), c.Query("run"),
		postedNumber[int](c, "contestant"))
}

func runAddress(v *tabView, id string) string {
	return v.Base() + evalsPath + "?run=" + url.QueryEscape(id)
}
