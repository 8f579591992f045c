package client

import (
	"context"
	"encoding/json"
	"net/url"
)

// EvalRequest asks for an eval. Every combination of its lists is compared.
type EvalRequest struct {
	Last         int      `json:"last,omitempty"`
	Models       []string `json:"models,omitempty"`
	Efforts      []string `json:"efforts,omitempty"`
	Agents       []string `json:"agents,omitempty"`
	Engines      []string `json:"engines,omitempty"`
	Instructions string   `json:"instructions,omitempty"`
	BudgetUSD    float64  `json:"budget_usd,omitempty"`
}

// Eval has the parts of an eval's run that the terminal shows.
type Eval struct {
	ID, State, Reason string
	URL               string `json:"html_url"`
	Cases             int
	Rejected          []struct {
		Reason  string
		Changes int
	}
	Estimate struct{ Text string }
	Results  []EvalResult
	Attempts []struct{ Result, Reason string }
	Caveats  []string
	// Raw is the API's whole answer.
	Raw json.RawMessage `json:"-"`
}

// EvalResult is how one contestant did.
type EvalResult struct {
	Label             string
	Solved, Attempted int
	Interval          [2]float64
	Cost              *float64 `json:"cost_usd"`
	PerSolved         *float64 `json:"cost_per_solved_usd"`
	Seconds           float64  `json:"median_seconds"`
}

// UnmarshalJSON keeps the whole answer too.
func (e *Eval) UnmarshalJSON(document []byte) error {
	type plain Eval
	e.Raw = append(json.RawMessage{}, document...)
	return json.Unmarshal(document, (*plain)(e))
}

func evalsPath(repo string) string {
	return (&url.URL{Path: "/repos/" + repo + "/evals"}).EscapedPath()
}

// CreateEval has the server look for cases. The run then waits to be started.
func (c *Client) CreateEval(ctx context.Context, repo string, request EvalRequest) (run Eval, _ error) {
	err := c.post(ctx, evalsPath(repo), request, &run)
	return run, err
}

// Eval returns a run.
func (c *Client) Eval(ctx context.Context, repo, id string) (run Eval, _ error) {
	err := c.get(ctx, evalsPath(repo)+"/"+url.PathEscape(id), &run)
	return run, err
}

// ActOnEval starts or stops a run.
func (c *Client) ActOnEval(ctx context.Context, repo, id, verb string) error {
	return c.post(ctx, evalsPath(repo)+"/"+url.PathEscape(id)+"/"+verb, struct{}{}, &Eval{})
}
