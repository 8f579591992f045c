package publish

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const workflow = ".github/workflows/ci.yml"

// fixture runs the publisher only when a test says so.
type fixture struct {
	*branchtest.Fixture
	t         *testing.T
	publisher *Publisher
	lease     *store.Lease
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	publisher := &Publisher{
		Store:          f.Store,
		Settings:       f.Settings,
		Branches:       f.Branches,
		PollInterval:   time.Minute,
		ChecksDeadline: time.Hour,
	}
	return &fixture{Fixture: f, t: t, publisher: publisher}
}

// attempt plays an attempt of one turn, and returns its commit.
func (f *fixture) attempt(files map[string]string, deleted ...string) string {
	return f.finish("Done.", files, deleted...)
}

// finish is attempt with the agent's answer.
func (f *fixture) finish(summary string, files map[string]string, deleted ...string) string {
	f.Turn(files, deleted...)
	current := f.Task()
	commit, checkpoint, err := f.Branch().Commit(f.t.Context(), current, summary)
	require.NoError(f.t, err)
	finished := task.AgentFinished{Commit: commit, Summary: summary, SkipsHead: current.Withheld()}
	_, err = f.Session.Save(f.t.Context(), store.Progress{Checkpoint: checkpoint, Fact: finished})
	require.NoError(f.t, err)
	return commit
}

// publish carries out every publication that is due.
func (f *fixture) publish() {
	if f.lease == nil {
		f.lease = f.Claim(store.SyncJob)
	}
	_, err := f.publisher.Run(f.t.Context(), f.lease)
	require.NoError(f.t, err)
}

func (f *fixture) commitsOnRemote() int {
	messages, err := f.Remote.CommitMessages("main.." + branchtest.HeadRef)
	require.NoError(f.t, err)
	return len(messages)
}

func TestAnOrdinaryCommitIsPushedAndGetsOnePullRequest(t *testing.T) {
	f := newFixture(t)
	commit := f.attempt(map[string]string{"a.txt": "b\n"})
	f.publish()
	f.publish()

	assert.Equal(t, commit, f.Task().PushedSHA)
	assert.Len(t, f.Remote.PullRequests(), 1)
}

func TestAWorkflowChangeIsHeldAlthoughALaterCommitUndoesIt(t *testing.T) {
	f := newFixture(t)
	f.attempt(map[string]string{workflow: "on: push\n"})
	f.Revise() // The publisher is so late that it never sees the first commit alone.
	second := f.attempt(map[string]string{"a.txt": "b\n"}, workflow)
	f.publish()

	assert.Equal(t, &task.Hold{Commit: second, Reasons: []string{"It changes " + workflow + "."}}, f.Task().Hold)
	assert.Equal(t, []string{"main"}, f.Remote.Branches())
}

func TestAHeldCommitThatWasRevisedAwayNeverReachesTheRemote(t *testing.T) {
	f := newFixture(t)
	f.attempt(map[string]string{workflow: "on: push\n"})
	f.Revise()
	f.publish()
	second := f.attempt(map[string]string{"a.txt": "b\n"}, workflow)
	f.publish()

	assert.Equal(t, second, f.Task().PushedSHA)
	assert.Equal(t, 1, f.commitsOnRemote())
}

func TestAnApprovalDuringTheRevisionPushesBothCommits(t *testing.T) {
	f := newFixture(t)
	first := f.attempt(map[string]string{workflow: "on: push\n"})
	f.publish()
	f.Revise()
	f.Apply(task.PushApproved{Commit: first})
	f.publish()
	second := f.attempt(map[string]string{"a.txt": "b\n"})
	f.publish()

	assert.Equal(t, second, f.Task().PushedSHA)
	assert.Equal(t, 2, f.commitsOnRemote())
}

func TestUnfinishedWorkIsCommittedAgainWhenAnApprovalOvertakesIt(t *testing.T) {
	f := newFixture(t)
	first := f.attempt(map[string]string{workflow: "on: push\n"})
	f.publish()
	f.Revise()
	f.Turn(map[string]string{"a.txt": "b\n"})
	f.Apply(task.StopRequested{})
	beforeApproval := f.Task()
	f.Apply(task.PushApproved{Commit: first})

	require.ErrorIs(t, f.publisher.saveWork(t.Context(), f.lease, beforeApproval), task.ErrParentChanged)
	f.publish()

	saved := f.Task().HeadSHA
	assert.NotEqual(t, first, saved)
	assert.True(t, f.Branch().Mirror.IsAncestor(t.Context(), first, saved))
}

func TestTheTitleFollowsTheAgentsNewestUntilAPersonEditsIt(t *testing.T) {
	f := newFixture(t)
	titleAfter := func(summary string) string {
		f.finish(summary, map[string]string{"a.txt": summary})
		f.publish()
		f.Apply(task.MessageReceived{Message: task.Message{Text: "More", Author: "Ada"}})
		f.Revise()
		return f.Remote.PullRequests()[0].Title
	}
	assert.Equal(t, "Round prices", titleAfter("Round prices"))
	assert.Equal(t, "fix: round prices", titleAfter("fix: round prices"))
	assert.Equal(t, "fix: round prices", titleAfter("I tidied it."))

	edit := map[string]string{"title": "Round prices"}
	require.NoError(t, f.Remote.Call(f.Bot, http.MethodPatch, "/pulls/1", edit, nil))
	assert.Equal(t, "Round prices", titleAfter("fix: round all prices"))
}

func TestAnEndedPullRequestNoLongerSaysThatEvidenceIsPending(t *testing.T) {
	for _, ending := range []string{"closed", "merged"} {
		t.Run(ending, func(t *testing.T) {
			f := newFixture(t)
			commit := f.attempt(map[string]string{"a.txt": "b\n"})
			passed := []task.CheckResult{{Name: "test", Source: task.InSandbox, Passed: true}}
			f.Apply(task.LocalChecksFinished{Commit: commit, Results: passed, AwaitsEvidence: true})
			f.publish()
			f.publish()
			require.Contains(t, f.Remote.PullRequests()[0].Body, "evidence is pending")

			if ending == "merged" {
				require.NoError(t, f.Remote.Enqueue(f.Bot, 1))
				require.NoError(t, f.Remote.FinishQueuedMerge(1, ""))
			} else {
				edit := map[string]string{"state": ending}
				require.NoError(t, f.Remote.Call(f.Bot, http.MethodPatch, "/pulls/1", edit, nil))
			}
			f.publish()
			f.publish()
			assert.NotContains(t, f.Remote.PullRequests()[0].Body, "pending")
			assert.Contains(t, f.Remote.PullRequests()[0].Body, "**Not verified.**")
		})
	}
}
