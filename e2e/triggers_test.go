package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

// waitOnlyTask waits until a task exists, requires that it is the only one, and returns its ID.
func (w *world) waitOnlyTask() string {
	w.t.Helper()
	w.eventually("a task", func() bool { return len(w.tasks()) > 0 })
	require.Len(w.t, w.tasks(), 1)
	return w.tasks()[0].ID
}

// waitComment waits until Handoff has posted a comment with the text on an issue or a pull request.
func (w *world) waitComment(number int, text string) {
	w.t.Helper()
	w.eventually("a comment with "+text, func() bool {
		return slices.ContainsFunc(w.repo.Issue(number).Comments, func(c githubtest.Comment) bool {
			return c.Author == w.machine.Login && strings.Contains(c.Body, text)
		})
	})
}

func TestAMentionAndAReviewAreFollowedUpOnTheSameBranch(t *testing.T) {
	w := usualWorld(t, nil)
	id := w.submit("Fix the price", setPrice("2"), Say("Two."), setPrice("4"), Say("Four."), setPrice("3"),
		Say("Three."))
	first := w.waitIdle(id, "in_review")
	pull := first.PullRequest.Number

	require.NoError(t, w.repo.Comment(w.writer, pull, "@machine make it 4"))
	w.waitComment(pull, "Four.")
	assert.Equal(t, "4\n", w.file(first.HeadRef, "price.txt"))
	assert.Equal(t, "eyes", w.repo.Issue(pull).Comments[0].Reactions[0].Content)

	require.NoError(t, w.repo.AddReview(w.writer, pull,
		githubtest.Review{State: "CHANGES_REQUESTED", Comments: []githubtest.LineComment{
			{Path: "price.txt", Line: 1, Body: "Too high."}, {Path: "check.sh", Line: 2, Body: "This wants 3."},
		}}))
	w.waitComment(pull, "Three.")
	assert.Equal(t, "3\n", w.file(first.HeadRef, "price.txt"))
	messages := w.model.Requests("Fix the price")[5].UserMessages()
	reviews := slices.DeleteFunc(messages, func(text string) bool { return !strings.Contains(text, ", line ") })
	require.Len(t, reviews, 1)
	assert.Regexp(t, `(?s)price\.txt, line 1:.*Too high\..*check\.sh, line 2:.*This wants 3\.`, reviews[0])
	assert.Len(t, w.tasks(), 1)
	assert.Len(t, w.repo.PullRequests(), 1)
	assert.Len(t, w.repo.Issue(pull).Comments, 3)
}

func TestAMentionOnAPersonsPullRequestPushesToItsBranch(t *testing.T) {
	w := usualWorld(t, priceCheck)
	w.model.Script("pull request #1", setPrice("3"), Say("Three."))
	_, err := w.repo.Commit(w.writer, "topic", "Add a note", map[string]string{"note": "mine"})
	require.NoError(t, err)
	pull, err := w.repo.OpenPullRequest(w.writer,
		githubtest.NewPull{Head: "topic", Title: "Add a note", Body: "My words."})
	require.NoError(t, err)

	require.NoError(t, w.repo.Comment(w.writer, pull, "/handoff fix the price too"))
	id := w.waitOnlyTask()
	w.waitComment(pull, "Three.")
	assert.Equal(t, "mine3\n", w.file("topic", "note")+w.file("topic", "price.txt"))
	assert.Equal(t, []string{"main", "topic"}, w.repo.Branches())
	assert.Equal(t, "My words.", w.repo.Issue(pull).Body)
	assert.Len(t, w.repo.Issue(pull).Comments, 2)

	require.NoError(t, w.repo.CloseIssue(w.writer, pull))
	w.waitTask(id, func(t apiTask) bool { return t.Phase == "closed" })
}

func TestPollingAloneCatchesUpAfterDowntime(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=100ms").serve().enable(priceCheck)
	w.github.HoldDeliveries()
	w.model.Script("Resolve issue", setPrice("3"), Say("Done."))
	require.NoError(t, w.server.signal(syscall.SIGTERM))
	number, err := w.repo.OpenIssue(w.writer, "Wrong price", "")
	require.NoError(t, err)
	require.NoError(t, w.repo.Label(w.writer, number, "handoff"))

	id := w.serve().waitOnlyTask()
	require.NoError(t, w.repo.Merge(w.writer, w.waitIdle(id, "in_review").PullRequest.Number))
	w.waitComment(number, "merged")
	assert.Len(t, w.tasks(), 1)
	assert.Len(t, w.repo.PullRequests(), 1)
}

func TestAnOutsidersIssueHoldsThePush(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=0").serve().enable(nil)
	w.model.Script("Resolve issue", setPrice("3"), Say("Done."))
	number, err := w.repo.OpenIssue(w.reader, "Wrong price", "")
	require.NoError(t, err)
	require.NoError(t, w.repo.Label(w.writer, number, "handoff"))
	w.waitComment(number, "someone without write access")
	assert.Equal(t, []string{"main"}, w.repo.Branches())
}

func TestAReplyOnTheNeedsHumanIssueResumesTheTask(t *testing.T) {
	w := usualWorld(t, priceCheck)
	id := w.submit("Fix the price", setPrice("4"), Say("Four."), setPrice("5"), Say("Five."), setPrice("3"),
		Say("Three."))
	_, report := w.waitEscalated(id)
	require.NoError(t, w.repo.Comment(w.reader, report.Number, "From an OUTSIDER"))
	require.NoError(t, w.repo.Comment(w.writer, report.Number, "It should be 3"))

	w.waitComment(report.Number, "Three.")
	w.eventually("the issue to close", func() bool { return !w.repo.Issue(report.Number).Open })
	messages := strings.Join(w.model.Requests("Fix the price")[5].UserMessages(), "\n")
	assert.Contains(t, messages, "It should be 3")
	assert.NotContains(t, messages, "OUTSIDER")
	assert.Len(t, w.repo.Issues(), 1)
	assert.Len(t, w.repo.PullRequests(), 1)
}
