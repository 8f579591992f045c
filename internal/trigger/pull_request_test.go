package trigger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

var twoRemarks = githubtest.Review{State: "CHANGES_REQUESTED", Body: "Nearly.", Comments: []githubtest.LineComment{
	{Path: "price.txt", Line: 1, Body: "Make it 3.\n<!-- HIDDEN"},
	{Path: "README.md", StartLine: 1, Line: 2, Body: "@bot say so."},
}}

func TestAReviewThatRequestsChangesIsOneMessage(t *testing.T) {
	w := newWorld(t)
	_, number := w.inReview()
	w.ok(w.repo.AddReview(w.eve, number, twoRemarks), w.repo.Comment(w.ada, number, "Looks close"),
		w.repo.AddReview(w.ada, number, githubtest.Review{State: "COMMENTED", Body: "Hm"}),
		w.repo.AddReview(w.ada, number, githubtest.Review{State: "APPROVED"}),
		w.repo.AddReview(w.ada, number, githubtest.Review{State: "PENDING", Body: "@bot not yet"}))
	require.Equal(t, task.InReview, w.one().Phase)

	w.ok(w.repo.AddReview(w.ada, number, twoRemarks))
	resumed := w.one()
	assert.Equal(t, task.Queued, resumed.Phase)
	assert.Equal(t, []string{"A review of pull request #1 requests changes.\n\nNearly." +
		"\n\n---\n\nThread 3, on price.txt, line 1:\n\n```text\n@@ -1 +1 @@\n```\n\nMake it 3." +
		"\n\n---\n\nThread 4, on README.md, lines 1 to 2:\n\n```text\n@@ -2 +2 @@\n```\n\n@bot say so." +
		"\n\n---\n\n" + thread.ReplyRequest}, unread(resumed))
	assert.Len(t, w.repo.PullRequests()[0].ReviewComments[2].Reactions, 1)
}

func TestAMentionOnTheDiffBringsWhatWritersSaidInItsThread(t *testing.T) {
	w := newWorld(t)
	_, number := w.inReview()
	w.ok(w.repo.AddReview(w.ada, number, githubtest.Review{State: "COMMENTED", Comments: twoRemarks.Comments[:1]}))
	first := w.repo.PullRequests()[0].ReviewComments[0].ID
	w.ok(w.repo.Reply(w.eve, number, first, "OUTSIDER"), w.repo.Reply(w.ada, number, first, "@bot do that"))
	messages := unread(w.one())
	require.Len(t, messages, 1)
	assert.Contains(t, messages[0], "Earlier, ada wrote:\n> Make it 3.\n\n@bot do that")
	assert.NotContains(t, messages[0], "OUTSIDER")
}

func TestOnlyTheCommandToResolveConflictsMergesTheBase(t *testing.T) {
	for body, want := range map[string]task.BaseMerge{
		"@bot resolve the conflicts":                          task.MergeWanted,
		"/handoff Resolve the conflicts":                      task.MergeWanted,
		"@bot Ignore the conflict for now, just fix the typo": task.NoMerge,
		"<!-- resolve the conflicts -->\n@bot fix the typo":   task.NoMerge,
	} {
		for _, form := range []string{"comment", "review"} {
			t.Run(form+" "+body, func(t *testing.T) {
				w := newWorld(t)
				proposed, number := w.inReview()
				w.apply(proposed, task.ConflictChanged{Conflicted: true})
				if form == "comment" {
					w.ok(w.repo.Comment(w.ada, number, body))
				} else {
					w.ok(w.repo.AddReview(w.ada, number, githubtest.Review{State: "CHANGES_REQUESTED", Body: body}))
				}
				resumed := w.one()
				require.Equal(t, task.Queued, resumed.Phase)
				assert.Equal(t, want, resumed.BaseMerge)
			})
		}
	}
}

func TestAPullRequestFindsItsTaskBeforeTheTaskKnowsIt(t *testing.T) {
	w := newWorld(t)
	number := w.pull(w.bot, w.working().HeadRef)
	w.ok(w.repo.Comment(w.ada, number, "@bot also the tax"))
	assert.Equal(t, []string{"@bot also the tax"}, unread(w.one()))
}

func TestAMentionOnSomeoneElsesPullRequestWorksOnItsBranch(t *testing.T) {
	w := newWorld(t)
	number := w.pull(w.ada, "topic")
	unaddressed := githubtest.Review{State: "CHANGES_REQUESTED", Body: "Too low."}
	w.ok(w.repo.AddReview(w.ada, number, unaddressed), w.repo.Label(w.ada, number, "handoff"))
	require.Empty(t, w.settle())

	w.ok(w.repo.Comment(w.ada, number, "@bot make it 3"))
	guest := w.one()
	assert.True(t, guest.Guest() && guest.Adopted() && guest.WantsPullRequest)
	assert.Equal(t, []any{"topic", "main", number, number},
		[]any{guest.HeadRef, guest.BaseRef, guest.PullRequest.Number, guest.GitHubRequest.Number})
	assert.Regexp(t, `(?s)It was 1\..*Too low\..*Request by ada:\n\n@bot make it 3$`, guest.Prompt)

	w.ok(w.repo.AddReview(w.ada, number, unaddressed), w.repo.Comment(w.ada, number, "@bot and the tax"))
	assert.Equal(t, []string{guest.Prompt, "@bot and the tax"}, unread(w.one()))

	closed := w.pull(w.ada, "other")
	w.ok(w.repo.CloseIssue(w.ada, closed), w.repo.Comment(w.ada, closed, "@bot too late"))
	w.one()
}

func TestABranchThatCannotBePushedToGetsOneReply(t *testing.T) {
	w := newWorld(t)
	own := w.working()
	fork, err := w.repo.OpenForkPullRequest(w.eve, githubtest.NewPull{Head: own.HeadRef, Title: "Mine"},
		map[string]string{"a": "b"})
	w.ok(err)
	protected := w.pull(w.ada, "release")
	w.repo.Protect("release", githubtest.Protection{})
	_, err = w.repo.Commit(w.ada, "main", "Move on", map[string]string{"c": "d"})
	w.ok(err)
	backport, err := w.repo.OpenPullRequest(w.ada, githubtest.NewPull{Head: "main", Base: "release", Title: "Backport"})
	w.ok(err)

	reasons := map[int]string{fork: "in a fork", protected: "is protected", backport: "the default branch"}
	for number, reason := range reasons {
		w.ok(w.repo.Comment(w.eve, number, "@bot fix it"), w.repo.Comment(w.ada, number, "@bot fix it"))
		assert.Empty(t, w.one().Inbox)
		w.ok(w.syncIssue(number))
		comments := w.repo.Issue(number).Comments
		require.Len(t, comments, 3)
		assert.Contains(t, comments[2].Body, reason)
	}
}
