package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// EvalPath has the path parameters that name an eval's run.
type EvalPath struct {
	RepositoryPath
	ID string `path:"name" doc:"The run's ID"`
}

type evalRun struct {
	ID        string           `json:"id"`
	URL       string           `json:"html_url"`
	State     eval.State       `json:"state" enum:"mining,ready,running,finished,stopped"`
	Reason    string           `json:"reason" doc:"Why the run ended early, if it did"`
	CreatedAt time.Time        `json:"created_at"`
	Cases     int              `json:"cases"`
	Rejected  []eval.Rejection `json:"rejected"`
	BudgetUSD float64          `json:"budget_usd"`
	Estimate  *evalEstimate    `json:"estimate,omitempty" doc:"Missing in lists, and while the run is mining"`
	Results   []evalResult     `json:"results"`
	Attempts  []evalAttempt    `json:"attempts"`
	Caveats   []string         `json:"caveats"`
}

type evalEstimate struct {
	CostUSD float64 `json:"cost_usd" doc:"For the models that have a price"`
	Text    string  `json:"text"`
}

type evalResult struct {
	Label         string     `json:"label"`
	Model         string     `json:"model"`
	Engine        string     `json:"engine"`
	Effort        string     `json:"effort"`
	Agent         string     `json:"agent"`
	Instructions  string     `json:"instructions"`
	Solved        int        `json:"solved"`
	Attempted     int        `json:"attempted" doc:"The attempts that were judged"`
	Void          int        `json:"void" doc:"The attempts that a fault, a budget or a person ended"`
	Interval      [2]float64 `json:"interval" doc:"The solved rate's 95% confidence interval"`
	CostUSD       *float64   `json:"cost_usd" doc:"Null if it is unknown"`
	PerSolvedUSD  *float64   `json:"cost_per_solved_usd"`
	MedianSeconds float64    `json:"median_seconds"`
	Leads         bool       `json:"leads"`
	WithinNoise   bool       `json:"within_noise" doc:"Whether chance could explain the gap to the leader"`
}

type evalAttempt struct {
	Case       string           `json:"case" doc:"The real change's commit"`
	Contestant int              `json:"contestant" doc:"An index into results"`
	TaskID     string           `json:"task_id"`
	Result     task.TrialResult `json:"result" doc:"passed, failed or void; empty until it has ended"`
	Reason     string           `json:"reason"`
}

type evalRunList struct {
	Evals []evalRun `json:"evals"`
}

type evalCaseList struct {
	Cases []eval.Case `json:"cases"`
}

func knownDollars(spend task.Spend, exists bool) *float64 {
	if !exists || spend.Unpriced > 0 {
		return nil
	}
	return new(spend.Cost.InDollars())
}

func evalResultOf(s eval.Score) evalResult {
	return evalResult{
		Label:         s.String(),
		Model:         s.Model,
		Engine:        cmp.Or(s.Engine, settings.BuiltInEngine),
		Effort:        s.Effort,
		Agent:         s.Agent,
		Instructions:  s.Instructions,
		Solved:        s.Solved,
		Attempted:     s.Attempted,
		Void:          s.Void,
		Interval:      [2]float64{s.Low, s.High},
		CostUSD:       knownDollars(s.Spend, true),
		PerSolvedUSD:  knownDollars(s.PerSolved()),
		MedianSeconds: s.Time.Seconds(),
		Leads:         s.Leads,
		WithinNoise:   s.WithinNoise,
	}
}

func (h *handlers) evalRunOf(run eval.Run) evalRun {
	return evalRun{
		ID: run.ID, URL: h.evals.URL(run), State: run.State, Reason: run.Reason, CreatedAt: run.CreatedAt,
		Cases: len(run.Cases()), Rejected: run.Rejections(), BudgetUSD: run.Budget.InDollars(),
		Results: httpx.ListOf(run.Scores(), evalResultOf), Caveats: run.Caveats(),
		Attempts: httpx.ListOf(run.Attempts, func(a eval.Attempt) evalAttempt {
			return evalAttempt{a.Commit, a.Contestant, a.TaskID, a.Result, a.Reason}
		}),
	}
}

func (h *handlers) routeEvalAPI(api huma.API) {
	const route = "/api/repos/{owner}/{repo}/evals"
	shown := func(run eval.Run, err error) (evalRun, error) { return h.evalRunOf(run), err }
	register(api, operation("GET "+route, httpx.RepoReader, http.StatusOK, "List the newest evals"),
		func(ctx context.Context, in *RepositoryPath) (evalRunList, error) {
			runs, err := h.evals.Runs(ctx, in.name())
			return evalRunList{httpx.ListOf(runs, h.evalRunOf)}, err
		})
	register(api, operation("POST "+route, httpx.RepoWriter, http.StatusCreated, "Create an eval, and find its cases"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body delegate.EvalRequest
		}) (evalRun, error) {
			return shown(h.evals.Create(ctx, httpx.VisitorIn(ctx).User, in.name(), in.Body))
		})
	register(api, operation("GET "+route+"/{name}", httpx.RepoReader, http.StatusOK, "Get an eval"),
		func(ctx context.Context, in *EvalPath) (evalRun, error) {
			run, err := h.evals.Run(ctx, in.name(), in.ID)
			if err != nil || run.State == eval.Mining {
				return shown(run, err)
			}
			estimate, err := h.evals.Estimate(ctx, run)
			answer := h.evalRunOf(run)
			answer.Estimate = &evalEstimate{estimate.Cost.InDollars(), estimate.String()}
			return answer, err
		})
	register(api, operation("POST "+route+"/{name}/start", httpx.RepoWriter, http.StatusOK, "Start an eval's attempts"),
		func(ctx context.Context, in *EvalPath) (evalRun, error) {
			return shown(h.evals.Start(ctx, in.name(), in.ID))
		})
	register(api, operation("POST "+route+"/{name}/stop", httpx.RepoWriter, http.StatusOK, "Stop an eval"),
		func(ctx context.Context, in *EvalPath) (evalRun, error) {
			return shown(h.evals.Stop(ctx, httpx.VisitorIn(ctx).User, in.name(), in.ID))
		})

	const cases = "/api/repos/{owner}/{repo}/eval-cases"
	register(api, operation("GET "+cases, httpx.RepoReader, http.StatusOK, "List the cases of evals"),
		func(ctx context.Context, in *RepositoryPath) (evalCaseList, error) {
			found, err := h.evals.Cases(ctx, in.name())
			return evalCaseList{found}, err
		})
	register(api, operation("PATCH "+cases+"/{name}", httpx.RepoWriter, http.StatusOK, "Edit or drop a case"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Commit string `path:"name" doc:"The real change's commit"`
			Body   delegate.CaseChange
		}) (eval.Case, error) {
			return h.evals.ChangeCase(ctx, in.name(), in.Commit, in.Body)
		})
}
