package publish

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// approved takes the task to review with a ready pull request and one approval, and returns its commit.
func (f *fixture) approved() string {
	commit := f.attempt(map[string]string{"a.txt": "b\n"})
	f.publish()
	require.NoError(f.t, f.Remote.MarkReady(f.Bot, 1))
	f.Apply(task.LocalChecksFinished{Commit: commit}, task.RemoteChecksFinished{Commit: commit},
		task.MarkedReady{Commit: commit}, task.CommitApproved{By: task.Person{ID: 7, Name: "Bob"}, Commit: commit})
	f.publish()
	return commit
}

func (f *fixture) pushTo(branch string, files map[string]string) string {
	commit, err := f.Remote.Commit(f.Bot, branch, "Change files", files)
	require.NoError(f.t, err)
	return commit
}

// enqueue adds the pull request to the merge queue on GitHub.
func (f *fixture) enqueue() { require.NoError(f.t, f.Remote.Enqueue(f.Bot, 1)) }

func TestAConflictOutlastsAnUnknownAnswer(t *testing.T) {
	f := newFixture(t)
	f.approved()
	f.pushTo("main", map[string]string{"a.txt": "c\n"})
	f.publish()
	require.True(t, f.Task().Conflicted, "one poll finds the conflict")

	f.Apply(task.MessageReceived{Message: task.Message{Text: "More", Author: "Ada"}})
	f.publish()
	f.pushTo("main", map[string]string{"a.txt": "d\n"})
	f.publish()
	assert.True(t, f.Task().Conflicted)
}

func TestAPullRequestIsFollowedThroughTheMergeQueue(t *testing.T) {
	f := newFixture(t)
	f.Remote.Protect("main", githubtest.Protection{MergeRules: githubtest.MergeRules{MergeQueue: true}})
	f.approved()
	f.enqueue()
	f.publish()
	require.True(t, f.Task().InMergeQueue())

	require.NoError(t, f.Remote.FinishQueuedMerge(1, "failed_checks"))
	f.publish()
	assert.True(t, f.Task().DroppedFromQueue())
	assert.Equal(t, "GitHub's reason: failed checks.", f.Task().Review.Queue.Reason)

	f.enqueue()
	f.publish()
	require.NoError(t, f.Remote.FinishQueuedMerge(1, ""))
	f.publish()
	assert.Equal(t, task.Merged, f.Task().Phase)
	assert.Equal(t, "bot", f.Task().Review.MergedBy)
	actors := map[string]audit.Actor{}
	for entry, err := range f.Store.AuditEntries(t.Context(), store.AuditFilter{TaskID: branchtest.TaskID}) {
		require.NoError(t, err)
		actors[entry.Action] = entry.Actor
	}
	assert.Equal(t, audit.Actor{Name: "bot", Via: audit.ViaGitHub}, actors["pull_request.merged"])
}

func TestWorkThatIsNoLongerReadyLeavesTheMergeQueue(t *testing.T) {
	for name, fact := range map[string]task.Fact{
		"a message":            task.MessageReceived{Message: task.Message{Text: "Wait", Author: "Ada"}},
		"a withdrawn approval": task.ApprovalWithdrawn{Of: task.Person{ID: 7}},
		"a closed task":        task.CloseRequested{},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Remote.Protect("main", githubtest.Protection{MergeRules: githubtest.MergeRules{MergeQueue: true}})
			f.approved()
			f.enqueue()
			f.publish()
			f.Apply(fact)
			f.publish()
			assert.Equal(t, task.LeftQueue, f.Task().Review.Queue.State)
			assert.ErrorContains(t, f.Remote.FinishQueuedMerge(1, ""), "not in the merge queue")
		})
	}
}

func TestGitHubsUpdateBranchIsTakenUpAndAnyOtherPushIsNot(t *testing.T) {
	f := newFixture(t)
	f.Remote.Protect("main", githubtest.Protection{MergeRules: githubtest.MergeRules{UpToDate: true}})
	f.approved()
	base := f.pushTo("main", map[string]string{"new.txt": "new\n"})
	f.publish()
	assert.Contains(t, strings.Join(f.Task().MergeRules().Blockers, ""), "Update branch")

	require.NoError(t, f.Remote.UpdateBranch(f.Bot, 1))
	f.publish()
	updated := f.Task()
	assert.Equal(t, f.Remote.PullRequests()[0].HeadSHA, updated.HeadSHA)
	assert.Equal(t, base, updated.DiffBase())
	assert.True(t, updated.NeedsLocalChecks())
	assert.Len(t, updated.Approvals(), 1)

	f.Apply(task.LocalChecksFinished{Commit: updated.HeadSHA}, task.RemoteChecksFinished{Commit: updated.HeadSHA})
	f.pushTo("main", map[string]string{"newer.txt": "new\n"})
	f.pushTo(branchtest.HeadRef, map[string]string{"extra.txt": "x\n"})
	require.NoError(t, f.Remote.UpdateBranch(f.Bot, 1))
	f.publish()
	assert.Equal(t, updated.HeadSHA, f.Task().HeadSHA)
}

func TestAStackedTaskFollowsItsPullRequestToTheNewBase(t *testing.T) {
	for method, wantApprovals := range map[string]int{"merge": 1, "squash": 0} {
		t.Run(method, func(t *testing.T) {
			f := newFixture(t)
			// The task's base, main, becomes the lower branch of a stack on trunk.
			f.pushTo("trunk", nil)
			f.approved()
			lower := f.pushTo("main", map[string]string{"lower.txt": "lower\n"})
			require.NoError(t, f.Remote.UpdateBranch(f.Bot, 1))
			f.publish()
			head := f.Task().HeadSHA
			f.Apply(task.LocalChecksFinished{Commit: head}, task.RemoteChecksFinished{Commit: head})
			number, err := f.Remote.OpenPullRequest(
				f.Bot,
				githubtest.NewPull{Head: "main", Base: "trunk", Title: "Low"},
			)
			require.NoError(t, err)
			merge := map[string]string{"merge_method": method}
			require.NoError(t, f.Remote.Call(f.Bot, http.MethodPut, "/pulls/2/merge", merge, nil))
			require.NoError(t, f.Remote.DeleteMergedBranch(f.Bot, number))
			f.publish()

			moved := f.Task()
			assert.Equal(t, "trunk", moved.BaseRef)
			assert.Len(t, moved.Approvals(), wantApprovals)
			// After a squash, the lower branch's commits are part of the pull request, as on GitHub.
			assert.Equal(t, method == "merge", moved.DiffBase() == lower)
			assert.Equal(t, method == "squash", moved.NeedsLocalChecks())
			diff, err := f.Store.Diff(t.Context(), branchtest.TaskID)
			require.NoError(t, err)
			assert.Equal(t, method == "squash", strings.Contains(string(diff.Patch), "lower.txt"))
		})
	}
}

func TestAStackedTaskWithoutAPullRequestMovesToWhereItsBaseWasMerged(t *testing.T) {
	for _, method := range []string{"merge", "squash"} {
		t.Run(method, func(t *testing.T) {
			f := newFixture(t)
			f.pushTo("middle", nil)
			f.Apply(task.BaseRetargeted{Base: "lower", Commit: f.Task().Tip(), Fork: f.Task().DiffBase()})
			f.pushTo("lower", map[string]string{"lower.txt": "lower\n"})
			f.attempt(map[string]string{"a.txt": "b\n"})
			for _, pull := range []githubtest.NewPull{
				{Head: "lower", Base: "middle", Title: "Low"}, {Head: "middle", Base: "main", Title: "Lower"},
			} {
				number, err := f.Remote.OpenPullRequest(f.Bot, pull)
				require.NoError(t, err)
				path := fmt.Sprintf("/pulls/%d/merge", number)
				merge := map[string]string{"merge_method": method}
				require.NoError(t, f.Remote.Call(f.Bot, http.MethodPut, path, merge, nil))
				require.NoError(t, f.Remote.DeleteMergedBranch(f.Bot, number))
			}
			f.publish()

			moved := f.Task()
			assert.Equal(t, task.Checking, moved.Phase, moved.Reason)
			assert.Equal(t, "main", moved.BaseRef)
			assert.True(t, moved.PullRequest.Exists())

			var queued task.Task
			queued.BaseRef = "lower"
			start, err := f.Branch().Start(t.Context(), queued, []task.Pin{{Ref: "main"}})
			require.NoError(t, err)
			assert.Equal(t, "main", start.BaseRef, "a task that was still queued")
		})
	}
}
