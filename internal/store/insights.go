package store

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// Dimension is something that tasks can be compared by.
type Dimension string

// The dimensions.
const (
	ByRepository Dimension = "repository"
	ByAgent      Dimension = "agent"
	ByModel      Dimension = "model"
)

var dimensionColumns = map[Dimension]string{ByRepository: "repo_key", ByAgent: "agent", ByModel: "model"}

// InsightFilter selects the tasks that were created at or after Since, and before Until.
type InsightFilter struct {
	Since, Until time.Time
	// Step is the length of the intervals that the period is divided into.
	Step time.Duration
	// Within, unless it is nil, names the only repositories to look in.
	Within []string
	// Only restricts some dimensions to one value each.
	Only map[Dimension]string
	By   Dimension
}

// Start is when a step begins.
func (f InsightFilter) Start(step int) time.Time { return f.Since.Add(time.Duration(step) * f.Step) }

// Figures are the totals for a set of tasks.
type Figures struct {
	// Name is the tasks' value in the dimension that they are grouped by.
	Name string
	// Proposed, Merged and Closed leave out reverts, which are no new work.
	Tasks, Proposed, Merged, Closed int64
	// Reverted counts the Merged changes that were taken back, and Reverts the merged tasks that took work back.
	Reverted, Reverts int64
	task.Spend
	// ReviewSeconds holds how long each reviewed change waited for its review, shortest first.
	ReviewSeconds []int64
	// Escalations counts every escalation of these tasks by kind, including those that were later resolved.
	Escalations map[task.EscalationKind]int64
}

// Insights are the figures of a period: the total, one for each step, and one for each group, sorted by name.
type Insights struct {
	Total         Figures
	Steps, Groups []Figures
}

func (f InsightFilter) on(db *gorm.DB) *gorm.DB {
	db = db.Where("created_at >= ? AND created_at < ?", f.Since.UnixMilli(), f.Until.UnixMilli())
	if f.Within != nil {
		db = db.Where("repo_key IN ?", repoKeys(f.Within))
	}
	for dimension, value := range f.Only {
		if dimension == ByRepository {
			value = repoKey(value)
		}
		if !storable(value) {
			return db.Where("1 = 0")
		}
		db = db.Where(dimensionColumns[dimension]+" = ?", value)
	}
	return db
}

// cell is one row of a query: the tasks of one group in one step, or their escalations of one kind.
type cell struct {
	Step                            int
	Name                            string
	Tasks, Proposed, Merged, Closed int64
	Reverted, Reverts               int64
	task.Spend
	// Reviews lists the review times in seconds, separated by spaces. The median is computed in Go, because the two
	// databases have no median function in common.
	Reviews     string
	Kind        task.EscalationKind
	Escalations int64
}

// Insights queries the outcomes and the escalations once each, and sums the cells by step and by group.
func (s *Store) Insights(ctx context.Context, f InsightFilter) (Insights, error) {
	var outcomes, escalations []cell
	cells := func(into *[]cell, from, sums, groups string) func() error {
		selected := "(created_at - ?) / ? AS step, " + dimensionColumns[f.By] + " AS name, " + sums
		query := f.on(s.read(ctx).Table(from)).Select(selected, f.Since.UnixMilli(), f.Step.Milliseconds())
		return func() error { return query.Group(groups).Scan(into).Error }
	}
	var queries errgroup.Group
	queries.Go(cells(&outcomes, "outcomes", sumOfSpend+`, COUNT(*) AS tasks,
		COUNT(*) FILTER (WHERE proposal <> '' AND NOT is_revert) AS proposed,
		COUNT(*) FILTER (WHERE proposal = 'merged' AND NOT is_revert) AS merged,
		COUNT(*) FILTER (WHERE proposal = 'closed' AND NOT is_revert) AS closed,
		COUNT(*) FILTER (WHERE reverted AND NOT is_revert) AS reverted,
		COUNT(*) FILTER (WHERE is_revert AND proposal = 'merged') AS reverts,
		COALESCE(STRING_AGG(CAST(review_seconds AS TEXT), ' '), '') AS reviews`, "step, name"))
	queries.Go(cells(&escalations, "escalations JOIN outcomes USING (created_at, task_id)",
		"kind, COUNT(*) AS escalations", "step, name, kind"))
	if err := queries.Wait(); err != nil {
		return Insights{}, err
	}
	steps := int((f.Until.Sub(f.Since) + f.Step - 1) / f.Step) // Rounded up.
	return addUp(append(outcomes, escalations...), steps), nil
}

func addUp(cells []cell, steps int) Insights {
	all := Insights{Steps: make([]Figures, steps)}
	slices.SortFunc(cells, func(a, b cell) int { return strings.Compare(a.Name, b.Name) })
	for i, c := range cells {
		if i == 0 || c.Name != cells[i-1].Name {
			all.Groups = append(all.Groups, Figures{Name: c.Name})
		}
		c.addTo(&all.Total, &all.Steps[c.Step], &all.Groups[len(all.Groups)-1])
	}
	for _, figures := range slices.Concat([]Figures{all.Total}, all.Steps, all.Groups) {
		slices.Sort(figures.ReviewSeconds)
	}
	return all
}

func (c cell) addTo(sums ...*Figures) {
	var reviews []int64
	for field := range strings.FieldsSeq(c.Reviews) {
		seconds, _ := strconv.ParseInt(field, 10, 64)
		reviews = append(reviews, seconds)
	}
	for _, sum := range sums {
		sum.Tasks += c.Tasks
		sum.Proposed += c.Proposed
		sum.Merged += c.Merged
		sum.Closed += c.Closed
		sum.Reverted += c.Reverted
		sum.Reverts += c.Reverts
		sum.Spend = sum.Plus(c.Spend)
		sum.ReviewSeconds = append(sum.ReviewSeconds, reviews...)
		if c.Escalations == 0 {
			continue
		}
		if sum.Escalations == nil {
			sum.Escalations = map[task.EscalationKind]int64{}
		}
		sum.Escalations[c.Kind] += c.Escalations
	}
}

// MergeRate is the share of the merged or closed changes that were merged. ok is false if there are none.
func (f Figures) MergeRate() (rate float64, ok bool) {
	return float64(f.Merged) / float64(max(f.Merged+f.Closed, 1)), f.Merged+f.Closed > 0
}

// TimeToReview is the median wait for a review. ok is false if no change has been reviewed.
func (f Figures) TimeToReview() (median time.Duration, ok bool) {
	n := len(f.ReviewSeconds)
	if n == 0 {
		return 0, false
	}
	return time.Duration(f.ReviewSeconds[(n-1)/2]+f.ReviewSeconds[n/2]) * time.Second / 2, true
}

// PerMerge divides the cost of all the tasks by the number of merged changes. ok is false if there are none.
func (f Figures) PerMerge() (each task.Spend, ok bool) {
	each = f.Spend
	each.Cost /= task.Money(max(f.Merged, 1))
	return each, f.Merged > 0
}

// Escalated counts the escalations of every kind.
func (f Figures) Escalated() (n int64) {
	for _, count := range f.Escalations {
		n += count
	}
	return n
}
