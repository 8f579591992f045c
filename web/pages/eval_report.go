package pages

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/web/internal/httpx"
)

// evalReport is one run, with a row for each contestant and one for each case.
type evalReport struct {
	eval.Run
	Base, CSRF             string
	CanWrite, CanConfigure bool
	Estimate               eval.Estimate
	Rows                   []scoreRow
	CaseRows               []caseRow
}

// scoreRow has a score as text, and its place in the plot in percent.
type scoreRow struct {
	eval.Score
	Percent, Interval, Each, Took string
	X, From, To                   float64
}

type caseRow struct {
	eval.Case
	Attempts []eval.Attempt
}

// IsBusy reports whether the report will change by itself.
func (r evalReport) IsBusy() bool { return r.State == eval.Mining || r.State == eval.Running }

// Title is the start of the case's prompt.
func (r caseRow) Title() string { return untrusted.Line(r.Prompt, 100) }

func scoreRowOf(s eval.Score) scoreRow {
	row := scoreRow{
		Score: s,
		X:     hundredths(100 * s.Rate()),
		From:  hundredths(100 * s.Low),
		To:    hundredths(100 * s.High),
	}
	if s.Attempted > 0 {
		row.Percent = percent(s.Rate())
		row.Interval = percent(s.Low) + " to " + percent(s.High)
		row.Took = span(s.Time.Seconds())
	}
	if each, isKnown := s.PerSolved(); isKnown {
		row.Each = each.CostText()
	}
	return row
}

func (h *evalHandlers) loadReport(c *gin.Context, v *tabView) (*evalReport, error) {
	ctx := c.Request.Context()
	run, err := h.evals.Run(ctx, string(v.Scope), c.Query("run"))
	if err != nil {
		return nil, err
	}
	visitor := httpx.VisitorOf(c)
	report := &evalReport{
		Run: run, Base: v.Base(), CSRF: v.CSRF, CanWrite: visitor.CanWrite(), CanConfigure: visitor.CanConfigure(),
		Rows: httpx.ListOf(run.Scores(), scoreRowOf),
	}
	cases, err := h.tabs.store.EvalCases(ctx, run.Repo)
	if err != nil {
		return nil, err
	}
	for _, commit := range run.Cases() {
		isOther := func(a eval.Attempt) bool { return a.Commit != commit }
		attempts := slices.DeleteFunc(slices.Clone(run.Attempts), isOther)
		report.CaseRows = append(report.CaseRows, caseRow{cases[commit], attempts})
	}
	report.Estimate, err = h.evals.Estimate(ctx, run)
	return report, err
}

// evalComparison is an attempt beside the real change.
type evalComparison struct {
	eval.Attempt
	RunID, Who, Prompt string
	Failures           []task.CheckResult
	Own, Real          diffPage
	// IsDeleted means that the attempt's task is gone, with its log and its diff.
	IsDeleted bool
}

func (h *evalHandlers) loadComparison(c *gin.Context, v *tabView) (*evalComparison, error) {
	ctx := c.Request.Context()
	run, err := h.evals.Run(ctx, string(v.Scope), c.Query("run"))
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(run.Attempts, func(a eval.Attempt) bool { return a.TaskID == c.Query("attempt") })
	if i < 0 {
		return nil, fmt.Errorf("the attempt was %w", store.ErrNotFound)
	}
	attempt := run.Attempts[i]
	cases, err := h.tabs.store.EvalCases(ctx, run.Repo)
	if err != nil {
		return nil, err
	}
	realDiff, err := h.evals.RealDiff(ctx, run.Repo, cases[attempt.Commit])
	if err != nil {
		return nil, fmt.Errorf("reading the real change: %w", err)
	}
	view := &evalComparison{
		Attempt: attempt, RunID: run.ID, Who: run.Contestants[attempt.Contestant].String(),
		Real: pageOf("", *realDiff, diffQuery{}, diffOptions{}),
	}
	t, err := h.tabs.store.Task(ctx, attempt.TaskID)
	if errors.Is(err, store.ErrNotFound) {
		view.IsDeleted = true
		return view, nil
	}
	if err != nil {
		return nil, err
	}
	ownDiff, err := h.tabs.store.Diff(ctx, t.ID)
	view.Prompt = t.Prompt
	view.Failures = t.Verdict.Failures()
	view.Own = pageOf("", ownDiff, diffQuery{}, diffOptions{})
	return view, err
}
