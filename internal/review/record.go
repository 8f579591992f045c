package review

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Record says who asked for a task's work, under which settings it was done, and what the agent used.
type Record struct {
	Task task.Task
	// Terms are the settings that the agent ran under: one entry for the start, and one for each later change.
	Terms []DatedTerms
	// Models are the models that answered, including those of sub-agents.
	Models    []string
	Tools     []ToolUse
	Decisions []Decision
	// Recalls are the facts that the agent and the second opinion were given.
	Recalls []Recall
	Entries []audit.Entry
}

// DatedTerms are terms with the time from which they applied.
type DatedTerms struct {
	event.Terms
	Since time.Time `json:"since"`
}

// Recall is the facts that a model was given from some time on.
type Recall struct {
	event.MemoriesRecalled
	Since time.Time `json:"since"`
}

// ToolUse counts the calls of one tool.
type ToolUse struct {
	Name  string `json:"name"`
	Calls int    `json:"calls"`
}

// Decision is the approval or refusal of a call. By is empty where a rule or a hook refused it.
type Decision struct {
	At       time.Time `json:"at"`
	Tool     string    `json:"tool"`
	Approved bool      `json:"approved"`
	By       string    `json:"by"`
	Reason   string    `json:"reason"`
}

// Record reads a task's record from its log and the audit log.
func (s *Service) Record(ctx context.Context, id string) (r Record, err error) {
	r.Task, err = s.Store.Task(ctx, id)
	if err != nil {
		return r, err
	}
	calls := map[string]int{}
	toolOf := map[string]string{}
	var lastTerms json.RawMessage
	types := []string{
		event.Terms{}.EventType(),
		event.Usage{}.EventType(),
		event.MemoriesRecalled{}.EventType(),
		event.AssistantMessage{}.EventType(),
		event.PermissionCompleted{}.EventType(),
	}
	err = s.Store.EachEvent(ctx, id, func(e event.Event) {
		event.On(e, func(terms event.Terms) {
			if !bytes.Equal(e.Data, lastTerms) {
				r.Terms = append(r.Terms, DatedTerms{terms, e.Timestamp})
				lastTerms = e.Data
			}
		})
		event.On(e, func(p event.MemoriesRecalled) { r.Recalls = append(r.Recalls, Recall{p, e.Timestamp}) })
		event.On(e, func(usage event.Usage) {
			if !slices.Contains(r.Models, usage.Model) {
				r.Models = append(r.Models, usage.Model)
			}
		})
		event.On(e, func(reply event.AssistantMessage) {
			for _, call := range reply.ToolRequests {
				calls[call.Name]++
				toolOf[call.ToolCallID] = call.Name
			}
		})
		event.On(e, func(p event.PermissionCompleted) {
			r.Decisions = append(r.Decisions,
				Decision{e.Timestamp, toolOf[p.ToolCallID], p.Result.Kind == event.Approved, p.By, p.Reason})
		})
	}, types...)
	if err != nil {
		return r, err
	}
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		r.Tools = append(r.Tools, ToolUse{name, calls[name]})
	}
	slices.SortStableFunc(r.Tools, func(a, b ToolUse) int { return cmp.Compare(b.Calls, a.Calls) })
	for entry, err := range s.Store.AuditEntries(ctx, store.AuditFilter{TaskID: id}) {
		if err != nil {
			return r, err
		}
		r.Entries = append(r.Entries, entry)
	}
	return r, nil
}

var commitName = lazyregexp.New(`^[0-9a-fA-F]{7,64}$`)

// TaskOfCommit returns the ID of the task that made a commit.
func (s *Service) TaskOfCommit(ctx context.Context, repo, sha string) (string, error) {
	if !commitName.MatchString(sha) {
		return "", refuse.Input("sha", "A commit's name is 7 to 64 hexadecimal digits.")
	}
	ids, err := s.Store.TasksWithCommit(ctx, repo, sha)
	if err != nil {
		return "", err
	}
	if len(ids) == 0 {
		return "", fmt.Errorf("a task that made the commit %s was %w", sha, store.ErrNotFound)
	}
	return ids[0], nil
}

// TaskOfPullRequest returns the ID of the first task that worked on a pull request.
func (s *Service) TaskOfPullRequest(ctx context.Context, repo, number string) (string, error) {
	n, err := strconv.ParseUint(number, 10, 31)
	if err != nil || n == 0 {
		return "", refuse.Input("number", "A pull request's number is a whole number from 1.")
	}
	tasks, err := s.Store.Tasks(ctx,
		store.TaskFilter{Repo: repo, PullRequest: int(n), ByCreation: true, Ascending: true, Limit: 1})
	if err != nil {
		return "", err
	}
	if len(tasks) == 0 {
		return "", fmt.Errorf("a task with the pull request #%d was %w", n, store.ErrNotFound)
	}
	return tasks[0].ID, nil
}
