package store_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// namelessTables hold no repository's name that a rename must change. If a new table does not belong here, have
// fillRepository put a row in it, and rename.go move that row.
var namelessTables = strings.Fields(`users tokens catalogue events checkpoints diffs attachments publications workers
	github_tokens review_threads draft_comments escalations audit_log audit_head large_file_parts git_states
	notice_deliveries receipts
	viewed_files generated_files`)

func identity(name string, id int64) store.Identity {
	return store.Identity{Name: name, GitHubURL: "https://github.example", GitHubID: id}
}

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fillRepository gives Acme/Shop a row in every table that can name a repository. It returns a running session.
func fillRepository(t *testing.T, s *store.Store) *store.Lease {
	const name = "Acme/Shop"
	ctx := t.Context()
	require.NoError(t, s.Identify(ctx, identity("acme/first", 7), ""))
	require.NoError(t, s.Identify(ctx, identity(name, 7), ""))
	ok(s.ChangeRepository(ctx, name, func(r *store.Repository) error {
		r.Credential.Image.Password = "hunter2"
		return nil
	}))
	for scope, selected := range map[store.Scope][]string{name: nil, "acme": {name}} {
		ok(s.ChangeValue(ctx, scope, "KEY", func(v *store.Value, _ []store.Value) error {
			v.Text = "of " + string(scope)
			v.Selected = selected
			return nil
		}))
	}
	ok(s.AddUser(ctx, store.User{Name: "Ada"}, store.Grants{name: store.Writer}))
	ok(s.SaveAutomation(ctx, store.Automation{ID: "a", Repo: name}))
	started := draft()
	started.Prompt = "zebra"
	started.Agent = "docs"
	started.Issue = task.Link{Number: 1, URL: "https://github.example/Acme/Shop/issues/1"}
	for _, err := range []error{
		s.ChangePolicy(ctx, name, func(l *policy.Level) { l.Firewall = policy.Disabled }),
		s.HandleTrigger(ctx, store.IssueRef{Repo: name, Number: 1}, "opened", store.Outcome{Start: &started}),
		s.AdvancePoll(ctx, name, store.PollCursor{Since: time.Now()}, []int{2}),
		s.SaveBaseResults(ctx, name, "inputs", json.RawMessage("[]"), time.Hour),
		s.CreateEvalRun(ctx, eval.Run{ID: "run", Repo: name}),
		s.ChangeEvalCase(ctx, name, "abc", func(*eval.Case) error { return nil }),
		s.SaveSetting(ctx, "outage of acme/shop", 12),
		s.AddEndpoint(ctx, store.Endpoint{ID: "e", Scopes: []string{name}}),
	} {
		require.NoError(t, err)
	}
	jobs, _, err := s.DispatchSessions(ctx, store.Offer{
		Free:     func() int { return 1 },
		QueueFor: func([]string) (string, error) { return "queue", nil },
	})
	require.NoError(t, err)
	lease := ok(s.Claim(ctx, jobs[0], time.Hour))
	ok(lease.Apply(ctx, task.Started{}))
	propose(t, lease, "m")
	ok(lease.Save(ctx, store.Progress{
		Events:       []event.Event{event.New(event.Usage{InputTokens: 7})},
		ChangedPaths: &[]string{"price.txt"},
		Fact:         task.Prepared{BaseSHA: "abc", Pins: []task.Pin{{Repo: name}}},
	}))
	return lease
}

func rowsNaming(t *testing.T, s *store.Store, table, name string) []string {
	return slices.DeleteFunc(s.Dump(t, table), func(row string) bool {
		return !strings.Contains(strings.ToLower(row), name)
	})
}

func TestARenameForgetsNoTable(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		fillRepository(t, s)
		tables := slices.DeleteFunc(
			s.Tables(t),
			func(name string) bool { return slices.Contains(namelessTables, name) },
		)
		before := map[string]int{}
		for _, table := range tables {
			before[table] = len(rowsNaming(t, s, table, "acme/shop"))
			require.NotZero(t, before[table], "add %s to fillRepository, or to namelessTables", table)
		}

		require.NoError(t, s.RenameRepository(t.Context(), "acme/shop", "Acme/Store"))

		// The old name leads to the new one, and the issue sync is under both.
		staying := map[string]int{"former_names": 1, "jobs": 1}
		for _, table := range tables {
			assert.Len(t, rowsNaming(t, s, table, "acme/shop"), staying[table], table)
			assert.GreaterOrEqual(t, len(rowsNaming(t, s, table, "acme/store")), before[table], table)
		}
	})
}

func TestARenamedRepositoryReadsAsBefore(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		const name = "Acme/Store"
		lease := fillRepository(t, s)
		before := ok(s.Repository(ctx, "acme/shop"))
		require.NoError(t, s.RenameRepository(ctx, "acme/shop", name))

		before.Name = name
		assert.Equal(t, before, ok(s.Repository(ctx, name)))
		assert.Equal(t, "of Acme/Shop", ok(s.Values(ctx, name))[0].Text)
		assert.Equal(t, []string{name}, ok(s.Values(ctx, "acme"))[0].Selected)
		var issue int
		require.NoError(t, s.Setting(ctx, "outage of acme/store", &issue))
		assert.Equal(t, 12, issue)
		assert.Len(t, ok(s.Tasks(ctx, store.TaskFilter{Repo: name, Search: "zebra"})), 1)
		assert.Equal(t, name, ok(s.CurrentName(ctx, "acme/first")))
		entries := ok(s.AuditPage(ctx, store.AuditFilter{Scope: name}, 100))
		assert.Equal(t, "repository.renamed", entries[0].Action)
		assert.Equal(t, "repository.added", entries[len(entries)-1].Action)

		stale := store.IssueRef{Repo: "acme/shop", Number: 1, GitHubID: 7}
		require.ErrorIs(t, s.HandleTrigger(ctx, stale, "opened", store.Outcome{}), store.ErrRenamed)
		_, err := lease.Save(ctx, info("under the old name"))
		require.ErrorIs(t, err, store.ErrLeaseLost)
		require.NoError(t, lease.SaveStoppedTurn(ctx, info("the paused turn")))
		claim(t, s, lease.Subject, time.Hour)

		other := ok(s.AddRepository(ctx, store.Repository{Name: "acme/shop"}))
		assert.NotEqual(t, before.ID, other.ID)
		assert.Empty(t, ok(s.CurrentName(ctx, "acme/shop")))
		require.ErrorIs(t, s.RenameRepository(ctx, name, "acme/shop"), store.ErrDuplicate)
		require.ErrorIs(t, s.RenameRepository(ctx, "acme/none", "acme/some"), store.ErrNotFound)
		require.NoError(t, s.RenameRepository(ctx, name, "ACME/store"))
		assert.Equal(t, "ACME/store", ok(s.Task(ctx, lease.Subject)).Repo)
	})
}

func TestATransferLeavesTheFormerOwnersValuesAndRulesBehind(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		lease := fillRepository(t, s)
		require.NoError(t, s.Identify(ctx, identity("other/shop", 7), ""))
		assert.Equal(t, []string{}, ok(s.Values(ctx, "acme"))[0].Selected, "nil would select every repository")
		assert.True(t, ok(s.Task(ctx, lease.Subject)).PinsExpired)
	})
}

func TestARepositoryThatWasStoredUnderTwoNamesIsMerged(t *testing.T) {
	t.Run("discovered under the new name", func(t *testing.T) { testMerging(t, false) })
	t.Run("set up again under the new name", func(t *testing.T) { testMerging(t, true) })
}

func testMerging(t *testing.T, setUpAgain bool) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		fillRepository(t, s)
		ok(s.AddRepository(ctx, store.Repository{Name: "acme/store", Enabled: setUpAgain, SoloReview: true}))
		twin := draft()
		twin.Repo = "acme/store"
		issue := store.IssueRef{Repo: twin.Repo, Number: 1}
		require.NoError(t, s.HandleTrigger(ctx, issue, "opened", store.Outcome{Start: &twin}))
		used := store.Progress{Events: []event.Event{event.New(event.Usage{InputTokens: 3})}}
		ok(claim(t, s, twin.ID, time.Hour).Save(ctx, used))

		require.NoError(t, s.Identify(ctx, identity("acme/store", 7), "acme/shop"))

		repos := ok(s.Repositories(ctx))
		require.Len(t, repos, 1)
		assert.Equal(t, setUpAgain, repos[0].SoloReview)
		assert.Len(t, ok(s.Tasks(ctx, store.TaskFilter{Repo: "acme/store"})), 2)
		assert.EqualValues(t, 10, ok(s.Spent(ctx, "acme/store", time.Now())).Tokens)
	})
}
