package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/task"
)

func TestEveryRequestOfARunAwaitsTheReply(t *testing.T) {
	ask := func(number int) task.Fact {
		return task.MessageReceived{
			Message: hello.Message, GitHubRequest: task.GitHubRequest{Number: number, Key: "comment"},
		}
	}
	s := submitted(t).delivered("c1").checked(green, nil).then(ask(7), ask(1)).delivered("c2").checked(green, nil)
	assert.Contains(t, s.effects, task.Reply)
	assert.Equal(t,
		[]task.GitHubRequest{{Number: 7, Key: "comment", Before: "c1"}, {Number: 1, Key: "comment", Before: "c1"}},
		s.GitHubRequests())
	assert.Len(t, s.then(ask(8)).GitHubRequests(), 3, "the replies are not out yet")
	assert.Len(t, s.then(task.Replied{PhaseSince: s.PhaseSince}, ask(8)).GitHubRequests(), 1)
}

func TestConflictsThatAreLeftGetOneMoreGo(t *testing.T) {
	left := task.ConflictsLeft{Files: []string{"price.txt"}}
	s := submitted(t).working().then(task.BranchMoved{Commit: "theirs", Conflicts: left.Files}, task.InboxRead{}, left)
	assert.Equal(t, task.Queued, s.Phase)
	assert.Contains(t, s.Inbox[0].Text, "price.txt")
	assert.False(t, s.delivered("c1").Unresolved())

	s = s.working().then(left)
	assert.Equal(t, task.NeedsHuman, s.Phase)
	assert.True(t, s.Unresolved())
	assert.Equal(t, task.Queued, s.then(hello).working().then(left).Phase, "a person's message renews the budget")
}

func TestReplacedCommitsAreNotTheBranchs(t *testing.T) {
	second := submitted(t).delivered("c1").
		checked(green, nil).
		then(hello).
		working().
		then(task.AgentFinished{Commit: "c2"})
	for _, kept := range []task.Fact{task.PushRefused{Commit: "c2"}, task.PushHeld{Hold: task.Hold{Commit: "c2"}}} {
		s := second.then(kept, task.StopRequested{}, hello).delivered("c3")
		assert.Equal(t, []task.Commit{{SHA: "c1", Summary: "Did c1"}, {SHA: "c3", Summary: "Did c3"}},
			s.BranchCommits())
		assert.Len(t, s.Commits, 3, "a report still tells of every attempt")
	}
}

func TestReopeningNeverPassesUnfinishedWorkAsReady(t *testing.T) {
	s := submitted(t).delivered("c1").then(task.PullRequestEnded{}, task.PullRequestReopened{})
	assert.Equal(t, task.Stopped, s.Phase)
	assert.False(t, s.then(task.CloseRequested{}).ClosedWithPullRequest())
}

func TestOnlyTheCommandOrTheButtonMergesTheBase(t *testing.T) {
	conflicted := submitted(t).delivered("c1").checked(green, nil).then(task.ConflictChanged{Conflicted: true})
	for text, want := range map[string]task.BaseMerge{
		"Resolve the conflicts": task.MergeWanted,
		"@copilot please fix the merge conflicts in this pull request": task.MergeWanted,
		"Ignore the conflict for now, just fix the typo":               task.NoMerge,
		"Do not resolve the conflicts yet":                             task.NoMerge,
		"> Resolve the conflicts\n\nNot yet":                           task.NoMerge,
		"Fix the conflicting option names":                             task.NoMerge,
	} {
		message := task.MessageReceived{Message: task.Message{Text: text, Author: "Ada"}}
		assert.Equal(t, want, conflicted.then(message).BaseMerge, text)
	}
	button := task.MessageReceived{Message: hello.Message, MergeBase: true}
	assert.Equal(t, task.MergeWanted, conflicted.then(button).BaseMerge)
}
