package memory

import (
	"reflect"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/refuse"
)

const (
	// maxMemories limits a repository's facts, in all states together.
	maxMemories = 1000
	// maxProposals limits a task's, so that whoever merges it can read them all.
	maxProposals = 10
)

// List is all of a repository's facts. Of those that are not proposals, no two say the same.
type List []Memory

// Find returns the fact with an ID, or nil.
func (l List) Find(id string) *Memory {
	return l.first(func(m Memory) bool { return m.ID == id })
}

func (l List) first(matches func(Memory) bool) *Memory {
	if i := slices.IndexFunc(l, matches); i >= 0 {
		return &l[i]
	}
	return nil
}

// twinOf returns another fact that says the same and is not a proposal, or nil.
func (l List) twinOf(m Memory) *Memory {
	key := keyOf(m.Fact)
	return l.first(func(other Memory) bool {
		return other.ID != m.ID && other.State != Proposed && keyOf(other.Fact) == key
	})
}

// ProposalsOf returns a task's proposals, without those that were rewound.
func (l List) ProposalsOf(taskID string) List {
	return slices.DeleteFunc(slices.Clone(l),
		func(m Memory) bool { return m.State != Proposed || m.TaskID != taskID || m.Rewound })
}

// Remove deletes a fact, if the list has it.
func (l *List) Remove(id string) {
	*l = slices.DeleteFunc(*l, func(m Memory) bool { return m.ID == id })
}

// Propose adds a task's proposal, in place of any that the task made in the same words. It reports false, and adds
// nothing, if the fact is already active.
func (l *List) Propose(m Memory) (isNew bool, _ error) {
	if twin := l.twinOf(m); twin != nil && twin.State == Active {
		return false, nil
	}
	earlier := l.first(func(other Memory) bool {
		return other.State == Proposed && other.TaskID == m.TaskID && keyOf(other.Fact) == keyOf(m.Fact)
	})
	if earlier != nil && !earlier.Rewound {
		earlier.Citations = m.Citations
		earlier.FromReview = m.FromReview
		return true, nil
	}
	if len(l.ProposalsOf(m.TaskID)) >= maxProposals {
		return false, refuse.Input("", "A task can propose up to %d facts.", maxProposals)
	}
	m.State = Proposed
	return true, l.append(m)
}

// Add adds a writer's fact, and returns it as it is kept. It takes the place and the ID of one that says the same, so a
// form that is sent twice adds one fact.
func (l *List) Add(m Memory) (Memory, error) {
	m.State = Active
	twin := l.twinOf(m)
	if twin == nil {
		return m, l.append(m)
	}
	m.ID = twin.ID
	m.CreatedAt = twin.CreatedAt
	m.FromReview = twin.FromReview
	m.EditedAt = twin.EditedAt
	if m.String() != twin.String() || m.State != twin.State || m.Author != twin.Author {
		m.EditedAt = m.UsedAt
	}
	*twin = m
	return m, nil
}

func (l *List) append(m Memory) error {
	if len(*l) >= maxMemories {
		return refuse.Input("", "The repository has %d facts, which is the limit. A writer can delete some.",
			maxMemories)
	}
	*l = append(*l, m)
	return nil
}

// Reword changes what a fact of the list says.
func (l List) Reword(m *Memory, fact string) error {
	m.Fact = fact
	if m.State != Proposed && l.twinOf(*m) != nil {
		return refuse.Input("fact", "Another fact already says that.")
	}
	return nil
}

// Activate makes a proposal active. It replaces a fact that says the same, and inherits that fact's standing.
func (l *List) Activate(id string, now time.Time) {
	m := l.Find(id)
	if m == nil || m.State != Proposed {
		return
	}
	m.State = Active
	m.UsedAt = now
	if twin := l.twinOf(*m); twin != nil {
		m.FromReview = m.FromReview || twin.FromReview
		if m.Author == "" {
			m.Author = twin.Author
		}
		l.Remove(twin.ID)
	}
}

// Checked is a fact before and after a check.
type Checked struct{ Before, After Memory }

// Changed reports whether the check found anything to store.
func (c Checked) Changed() bool { return !reflect.DeepEqual(c.Before, c.After) }

// Record applies the results of checks, except to a fact that has been edited since it was read.
func (l List) Record(results []Checked) {
	for _, r := range results {
		m := l.Find(r.Before.ID)
		if m == nil || m.Fact != r.Before.Fact || m.State != r.Before.State ||
			!slices.Equal(m.Citations, r.Before.Citations) {
			continue
		}
		m.Fact = r.After.Fact
		m.State = r.After.State
		m.Citations = r.After.Citations
		m.Branch = r.After.Branch
	}
}
