package delegate

import (
	"cmp"
	"context"
	"time"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
)

const (
	// DefaultInsightDays is the period unless another is chosen.
	DefaultInsightDays = 30
	maxInsightDays     = 3660
	// NoValue selects the tasks with the default agent, or with no model. An empty filter would select all tasks.
	NoValue = "-"

	oneDay = 24 * time.Hour
)

// InsightQuery chooses tasks, and what to compare them by. Every field is optional.
type InsightQuery struct {
	// Days is the length of the period, and Until its last day in UTC, such as 2027-01-31.
	Days                         int
	Until                        string
	Repository, Agent, Model, By string
}

// Insights sums up the tasks that a person may see. It also returns the filter that it made from the query.
func (s *Tasks) Insights(
	ctx context.Context, user store.User, q InsightQuery,
) (store.InsightFilter, store.Insights, error) {
	filter, err := q.filter()
	if err != nil {
		return filter, store.Insights{}, err
	}
	visible, err := s.Access.VisibleTasks(ctx, user)
	if err != nil {
		return filter, store.Insights{}, err
	}
	filter.Within = visible.Within
	insights, err := s.Store.Insights(ctx, filter)
	return filter, insights, err
}

func (q InsightQuery) filter() (f store.InsightFilter, err error) {
	days := cmp.Or(q.Days, DefaultInsightDays)
	if days < 1 || days > maxInsightDays {
		return f, refuse.Input("days", "The period is from 1 to %d days.", maxInsightDays)
	}
	last, err := time.Parse(time.DateOnly, cmp.Or(q.Until, time.Now().UTC().Format(time.DateOnly)))
	if err != nil || last.Year() < 2000 || last.Year() > 3000 {
		return f, refuse.Input("until", "The last day is a date such as 2027-01-31.")
	}
	f.Until = last.Add(oneDay)
	f.Since = f.Until.AddDate(0, 0, -days)
	f.Step = stepFor(days)
	f.By = cmp.Or(store.Dimension(q.By), store.ByRepository)
	switch f.By {
	case store.ByRepository, store.ByAgent, store.ByModel:
	default:
		return f, refuse.Input("by", "Tasks can be compared by repository, agent or model.")
	}
	f.Only = map[store.Dimension]string{}
	chosen := map[store.Dimension]string{
		store.ByRepository: q.Repository,
		store.ByAgent:      q.Agent,
		store.ByModel:      q.Model,
	}
	for dimension, value := range chosen {
		if value == NoValue {
			f.Only[dimension] = ""
		} else if value != "" {
			f.Only[dimension] = value
		}
	}
	return f, nil
}

func stepFor(days int) time.Duration {
	switch {
	case days <= 31:
		return oneDay
	case days <= 210:
		return 7 * oneDay
	}
	return 28 * oneDay
}
