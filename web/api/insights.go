package api

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

type insightQuery struct {
	Days       int    `query:"days" doc:"The length of the period; 30 if left out"`
	Until      string `query:"until" doc:"Its last day in UTC, such as 2027-01-31; today if left out"`
	Repository string `query:"repository"`
	Agent      string `query:"agent" doc:"A profile's ID, or - for the default agent"`
	Model      string `query:"model"`
	By         string `query:"by" doc:"repository, agent or model; the first if left out"`
}

// InsightFields sum up the tasks that were created in a period.
type InsightFields struct {
	Tasks           int64                         `json:"tasks"`
	PullRequests    int64                         `json:"pull_requests" doc:"In plain git, branches with a commit"`
	Merged          int64                         `json:"merged"`
	Closed          int64                         `json:"closed"`
	Reverted        int64                         `json:"reverted" doc:"Those of merged that were taken back"`
	Reverts         int64                         `json:"reverts" doc:"Merged reverts, which merged leaves out"`
	MergeRate       *float64                      `json:"merge_rate" doc:"merged / (merged + closed)"`
	Reviewed        int                           `json:"reviewed"`
	SecondsToReview *float64                      `json:"median_seconds_to_review"`
	Escalations     map[task.EscalationKind]int64 `json:"escalations" doc:"By cause, resolved ones too"`
	Spent           SpendFields                   `json:"spent"`
	CostPerMergeUSD *float64                      `json:"cost_per_merge_usd" doc:"The cost of all the tasks / merged"`
}

type insightStep struct {
	Since time.Time `json:"since"`
	InsightFields
}

type insightGroup struct {
	Name string `json:"name" doc:"Empty for the default agent, and for tasks that have used no model"`
	InsightFields
}

type insightsAnswer struct {
	Since  time.Time       `json:"since"`
	Until  time.Time       `json:"until"`
	By     store.Dimension `json:"by"`
	Total  InsightFields   `json:"total"`
	Steps  []insightStep   `json:"steps"`
	Groups []insightGroup  `json:"groups"`
}

func insightFieldsOf(f store.Figures) InsightFields {
	wait, reviewed := f.TimeToReview()
	each, merged := f.PerMerge()
	fields := InsightFields{
		Tasks:           f.Tasks,
		PullRequests:    f.Proposed,
		Merged:          f.Merged,
		Closed:          f.Closed,
		Reverted:        f.Reverted,
		Reverts:         f.Reverts,
		MergeRate:       valueIf(f.MergeRate()),
		Reviewed:        len(f.ReviewSeconds),
		SecondsToReview: valueIf(wait.Seconds(), reviewed),
		Escalations:     map[task.EscalationKind]int64{},
		Spent:           spendOf(f.Spend),
		CostPerMergeUSD: valueIf(each.Cost.InDollars(), merged && !each.Unknown()),
	}
	maps.Copy(fields.Escalations, f.Escalations)
	return fields
}

func (h *handlers) routeInsightAPI(api huma.API) {
	register(api, operation("GET /api/insights", httpx.SignedIn, http.StatusOK, "Get insights"),
		func(ctx context.Context, in *insightQuery) (insightsAnswer, error) {
			filter, insights, err := h.tasks.Insights(ctx, httpx.VisitorIn(ctx).User, delegate.InsightQuery(*in))
			out := insightsAnswer{
				Since: filter.Since,
				Until: filter.Until,
				By:    filter.By,
				Total: insightFieldsOf(insights.Total),
				Groups: httpx.ListOf(insights.Groups,
					func(f store.Figures) insightGroup { return insightGroup{f.Name, insightFieldsOf(f)} }),
			}
			for i, step := range insights.Steps {
				out.Steps = append(out.Steps, insightStep{filter.Start(i), insightFieldsOf(step)})
			}
			return out, err
		})
}
