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

// InsightFilter selects the tasks that were created from Since and before Until.
type InsightFilter struct {
	Since, Until time.Time
	// Step is the length of each part of the period.
	Step time.Duration
	// Within, unless it is nil, names the only repositories to look in.
	Within []string
	// Only has the value that a task must have in some dimensions.
	Only map[Dimension]string
	By   Dimension
}

// Start is when a step begins.
func (f InsightFilter) Start(step int) time.Time { return f.Since.Add(time.Duration(step) * f.Step) }

// Figures sum up some tasks.
type Figures struct {
	// Name is their value in the dimension that they are grouped by.
	Name                            string
	Tasks, Proposed, Merged, Closed int64
	task.Spend
	// ReviewSeconds has how long each reviewed change waited, shortest first.
	ReviewSeconds []int64
	// Escalations counts each time that one of them escalated, whatever came of it.
	Escalations map[task.EscalationKind]int64
}

// Insights are the figures of a period: in all, for each step of it, and for each group, by name.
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

// cell is the tasks of one group in one step, or their escalations of one kind.
type cell struct {
	Step                            int
	Name                            string
	Tasks, Proposed, Merged, Closed int64
	task.Spend
	// Reviews lists seconds, since the two databases share no median.
	Reviews     string
	Kind        task.EscalationKind
	Escalations int64
}

// Insights reads each table once, and adds the cells up both ways.
func (s *Store) Insights(ctx context.Context, f InsightFilter) (Insights, error) {
	var outcomes, escalations []cell
	cells := func(into *[]cell, from, sums, groups string) func() error {
		return func() error {
			return f.on(s.read(ctx).Table(from)).
				Select("(created_at - ?) / ? AS step, "+dimensionColumns[f.By]+" AS name, "+sums, f.Since.UnixMilli(), f.Step.Milliseconds()).
				Group(groups).Scan(into).Error
		}
	}
	var queries errgroup.Group
	queries.Go(cells(&outcomes, "outcomes", sumOfSpend+`, COUNT(*) AS tasks, COUNT(NULLIF(proposal, '')) AS proposed,
		COUNT(*) FILTER (WHERE proposal = 'merged') AS merged, COUNT(*) FILTER (WHERE proposal = 'closed') AS closed,
		COALESCE(STRING_AGG(CAST(review_seconds AS TEXT), ' '), '') AS reviews`, "step, name"))
	queries.Go(cells(&escalations, "escalations JOIN outcomes USING (created_at, task_id)",
		"kind, COUNT(*) AS escalations", "step, name, kind"))
	if err := queries.Wait(); err != nil {
		return Insights{}, err
	}
	return addUp(append(outcomes, escalations...), int((f.Until.Sub(f.Since)+f.Step-1)/f.Step)), nil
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
		sum.Tasks = sum.Tasks + c.Tasks
		sum.Proposed = sum.Proposed + c.Proposed
		sum.Merged = sum.Merged + c.Merged
		sum.Closed = sum.Closed + c.Closed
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

// MergeRate is the share of the decided changes that were merged. It has no value until one is decided.
func (f Figures) MergeRate() (rate float64, ok bool) {
	return float64(f.Merged) / float64(max(f.Merged+f.Closed, 1)), f.Merged+f.Closed > 0
}

// TimeToReview is the median. It has no value until a change is reviewed.
func (f Figures) TimeToReview() (median time.Duration, ok bool) {
	n := len(f.ReviewSeconds)
	if n == 0 {
		return 0, false
	}
	return time.Duration(f.ReviewSeconds[(n-1)/2]+f.ReviewSeconds[n/2]) * time.Second / 2, true
}

// PerMerge spreads the cost of all the tasks over the changes that were merged, if any were.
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
