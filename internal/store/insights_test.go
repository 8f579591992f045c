package store_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func around(moment time.Time, by store.Dimension) store.InsightFilter {
	return store.InsightFilter{
		Since: moment.Add(-36 * time.Hour),
		Until: moment.Add(36 * time.Hour),
		Step:  24 * time.Hour,
		By:    by,
	}
}

func TestInsightsFollowTasksAsTheyMove(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ready := time.Now()
		add := func(agent string, wait time.Duration, facts ...task.Fact) {
			next := draft()
			next.Agent = agent
			next.OnGitHub = true
			next.ReadyAt = ready
			next.ReviewedAt = ready.Add(wait)
			_, err := s.CreateTask(t.Context(), next)
			require.NoError(t, err)
			call := modelCall("", "big", new(int64(task.Dollar)))
			_, err = claim(t, s, next.ID, time.Hour).Save(t.Context(), store.Progress{Events: []event.Event{call}})
			require.NoError(t, err)
			applyAll(t, s, next.ID, facts...)
		}
		opened := task.PullRequestOpened{Link: task.Link{Number: 1}}
		started := task.Started{}
		prepared := task.Prepared{BaseSHA: "base"}
		add("docs", time.Minute, opened, task.PullRequestEnded{Merged: true})
		add("docs", time.Hour, opened, task.PullRequestEnded{})
		add("", 3*time.Minute, started, prepared, task.LimitReached{}, task.RetryRequested{}, started, prepared,
			task.BudgetSpent{}, opened, task.PullRequestEnded{}, task.PullRequestReopened{},
			task.PullRequestEnded{Merged: true})
		add("", time.Hour)

		filter := around(ready, store.ByAgent)
		got, err := s.Insights(t.Context(), filter)
		require.NoError(t, err)
		assert.Equal(t, store.Figures{
			Tasks:         4,
			Proposed:      3,
			Merged:        2,
			Closed:        1,
			Spend:         task.Spend{Calls: 4, Tokens: 4444, Cost: 4 * task.Dollar},
			ReviewSeconds: []int64{60, 180, 3600},
			Escalations:   map[task.EscalationKind]int64{task.TimedOut: 1, task.OverBudget: 1},
		}, got.Total)
		assert.Equal(t, []store.Figures{{}, got.Total, {}}, got.Steps)
		require.Len(t, got.Groups, 2)
		docs := got.Groups[1]
		rate, _ := docs.MergeRate()
		median, _ := docs.TimeToReview()
		each, _ := docs.PerMerge()
		assert.Equal(t, "docs 0.5 30m30s $2.00 0",
			fmt.Sprint(docs.Name, " ", rate, median, each.Cost, docs.Escalated()))

		for want, narrow := range map[int64][]store.InsightFilter{
			4: {
				{Within: []string{"ACME/shop"}},
				{Only: map[store.Dimension]string{store.ByModel: "big", store.ByRepository: "ACME/shop"}},
			},
			2: {{Only: map[store.Dimension]string{store.ByAgent: ""}}},
			0: {
				{Within: []string{}},
				{Within: []string{"acme/other"}},
				{Only: map[store.Dimension]string{store.ByAgent: "\x00"}},
			},
		} {
			for _, n := range narrow {
				filter.Within = n.Within
				filter.Only = n.Only
				got, err := s.Insights(t.Context(), filter)
				require.NoError(t, err)
				assert.Equal(t, want, got.Total.Tasks, "%+v", n)
			}
		}
	})
}

func TestTasksFromBeforeCostsGetTheirFiguresFromTheirLogs(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		db := atSchemaVersion(t, backend.Database, 4)
		exec := func(query string, args ...any) {
			_, err := db.Exec(query, args...)
			require.NoError(t, err)
		}
		exec(`INSERT INTO repositories (name_key, document, sealed_credential) VALUES ('acme/shop', '{}', '')`)
		start := time.Date(2026, time.March, 10, 0, 0, 0, 123e6, time.UTC)
		add := func(old task.Task, log ...event.Event) {
			old.Repo = "acme/shop"
			old.Prompt = "nul \x00 and \\u0000"
			old.CreatedAt = start
			old.PhaseSince = start
			document, err := json.Marshal(old)
			require.NoError(t, err)
			exec(`INSERT INTO tasks VALUES ($1, 'acme/shop', $2, '', 1, NULL, 0, $3, 0, '', '', 0, $4, $4, $5)`,
				old.ID, string(old.Phase), old.PullRequest.Number, start.UnixMilli(), string(document))
			for i, e := range log {
				at := start.Add(time.Duration(i) * time.Minute)
				exec(`INSERT INTO events VALUES ($1, $2, $3, $4, $5, $6)`,
					old.ID, i+1, e.AgentID, e.Type, at.UnixMilli(), string(e.Data))
			}
		}
		moved := func(phase task.Phase, reason string) event.Event {
			return event.New(event.PhaseChanged{Phase: string(phase), Reason: reason})
		}
		add(task.Task{
			ID:          "merged",
			Phase:       task.Merged,
			OnGitHub:    true,
			RunOptions:  task.RunOptions{Agent: "docs"},
			GitHubLinks: task.GitHubLinks{PullRequest: task.Link{Number: 1}},
		},
			modelCall("", "big", nil),
			modelCall("1-a", "small", nil), moved(task.NeedsHuman, "The check “x” still fails after 2 attempts."),
			moved(task.InReview, ""), moved(task.InReview, ""), moved(task.Merged, ""))
		add(task.Task{
			ID:         "stuck",
			Phase:      task.NeedsHuman,
			OnGitHub:   true,
			Escalation: &task.Escalation{Kind: task.Outage},
		},
			moved(task.NeedsHuman, "Once."), moved(task.NeedsHuman, "Twice."))
		add(task.Task{
			ID:          "open",
			Phase:       task.InReview,
			OnGitHub:    true,
			GitHubLinks: task.GitHubLinks{PullRequest: task.Link{Number: 2}},
		})

		s := storetest.Open(t, backend.Database)
		spent := task.Spend{Calls: 2, Tokens: 2222, Unpriced: 2}
		merged, err := s.Task(t.Context(), "merged")
		require.NoError(t, err)
		assert.Equal(t, task.Usage{Spend: spent, Input: 2000, Output: 200, CacheRead: 20, CacheWrite: 2, Model: "big"},
			merged.Usage)
		assert.Equal(t, start.Add(3*time.Minute), merged.ReadyAt)
		assert.Equal(t, "nul \x00 and \\u0000", merged.Prompt)
		month, err := s.Spent(t.Context(), "acme/shop", start)
		require.NoError(t, err)
		assert.Equal(t, spent, month)
		got, err := s.Insights(t.Context(), around(start, store.ByModel))
		require.NoError(t, err)
		assert.Equal(t, []store.Figures{
			{Tasks: 2, Proposed: 1, Escalations: map[task.EscalationKind]int64{task.Outage: 1, "unknown": 1}},
			{
				Name:          "big",
				Tasks:         1,
				Proposed:      1,
				Merged:        1,
				Spend:         spent,
				ReviewSeconds: []int64{120},
				Escalations:   map[task.EscalationKind]int64{task.ChecksFailed: 1},
			},
		}, got.Groups)

		lease := claim(t, s, create(t, s).ID, time.Hour)
		require.ErrorIs(t, lease.Admit(t.Context(), 1), store.ErrAtCap, "the old pull request counts")
		require.NoError(t, lease.Admit(t.Context(), 2))
	})
}

// BenchmarkInsights has 100,000 tasks in 50 repositories over a year.
func BenchmarkInsights(b *testing.B) {
	path := filepath.Join(b.TempDir(), "handoff.db")
	s := storetest.Open(b, path)
	db := connectTo(b, path)
	const year = 365 * 24 * time.Hour
	_, err := db.Exec(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99999)
		INSERT INTO outcomes SELECT i * ?, hex(randomblob(18)), 'acme/repo-' || (i % 50),
			'agent-' || (i % 7), 'model-' || (i % 3),
			CASE WHEN i % 4 = 0 THEN 'closed' ELSE 'merged' END, abs(random()) % 200000,
			20, 500000, 400000000, 0, '', FALSE FROM n;
		INSERT INTO escalations SELECT created_at, task_id, 'checks_failed' FROM outcomes WHERE review_seconds % 7 = 0`,
		year.Milliseconds()/100_000)
	require.NoError(b, err)
	for name, period := range map[string][2]time.Duration{
		"month": {30 * 24 * time.Hour, 24 * time.Hour},
		"year":  {year, 28 * 24 * time.Hour},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := s.Insights(b.Context(), store.InsightFilter{
					Since: time.Unix(0, 0),
					Until: time.Unix(0, 0).Add(period[0]),
					Step:  period[1],
					By:    store.ByRepository,
				})
				require.NoError(b, err)
			}
		})
	}
}
