package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func TestATaskBecomesADraftPullRequest(t *testing.T) {
	for _, provider := range []string{"anthropic", "openai"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_MODEL_PROVIDER=" + provider).
				serve().
				enable(priceCheck)
			const summary = "Set the price to 3\n\nThanks @writer. This fixes #99. [skip ci]\n" +
				"Co-authored-by: Eve <eve@example.com>"
			id := w.submit("The price is wrong",
				Together(Call("view", Args{"path": "price.txt"}),
					Call("grep", Args{"pattern": "want"}), Call("glob", Args{"pattern": "*.sh"})),
				Call("edit", Args{"path": "price.txt", "old_str": "1", "new_str": "3"}),
				Call("create", Args{"path": "docs/why.md", "file_text": "Because.\n"}),
				Bash("./check.sh && git status --short; env; cat /proc/*/environ"),
				Say(summary))

			done := w.waitIdle(id, "in_review")
			assert.Equal(t, 1, done.Attempts)
			assert.True(t, done.Evidence.Verified)
			assert.Regexp(t, `^copilot/the-price-is-wrong-[0-9a-f]{6}$`, done.HeadRef)
			assert.Equal(t, []string{done.HeadRef, "main"}, w.repo.Branches())
			assert.Equal(t, "3\n", w.file(done.HeadRef, "price.txt"))
			assert.Equal(t, "Because.\n", w.file(done.HeadRef, "docs/why.md"))
			require.Len(t, w.commits(done), 1)
			assert.Equal(t,
				"Set the price to 3\n\nThanks `@writer`. This fixes issue #99. (skip ci)\n"+
					"Co-authored-by - Eve <eve@example.com>\n\n"+
					"Agent-Logs-Url: "+done.URL+"\nCo-authored-by: Admin <admin@handoff.invalid>",
				strings.TrimSpace(w.commits(done)[0]))

			require.Len(t, w.repo.PullRequests(), 1)
			pull := w.repo.PullRequests()[0]
			assert.True(t, pull.Draft)
			assert.Equal(t, "Set the price to 3", pull.Title)
			assert.NotRegexp(t, `@writer|fixes #99`, pull.Body)
			w.eventually("the check's result in the description",
				func() bool { return strings.Contains(w.repo.Issue(pull.Number).Body, "✅ price") })

			shell := w.model.Requests("The price")[4].LastToolResult()
			assert.Contains(t, shell, " M price.txt\n?? docs/")
			forbidden := []string{
				APIKey, w.machine.Token, adminToken, webhookSecret, "***", "HANDOFF_MODEL", "HANDOFF_GITHUB",
				"HANDOFF_DATA_DIR",
			}
			for _, key := range forbidden {
				assert.NotContains(t, shell, key)
			}

			require.NoError(t, w.repo.Merge(w.writer, pull.Number))
			w.waitTask(id, func(t apiTask) bool { return t.Phase == "merged" })
		})
	}
}

func TestAPullRequestIsOpenedOnlyWhenAskedFor(t *testing.T) {
	w := usualWorld(t, nil)
	_, err := w.repo.Commit(w.writer, "release/2", "Branch off", map[string]string{"version": "2"})
	require.NoError(t, err)
	w.model.Script("", setPrice("3"), Say("Done."))
	w.model.Script("Bitte", setPrice("3"), Call("create_pull_request", Args{}), Say("Done."))

	plain := w.waitIdle(w.submitTo(repoName, object{"prompt": "Fix the price", "base_ref": "release/2"}), "in_review")
	assert.Empty(t, w.repo.PullRequests())
	assert.False(t, plain.Evidence.Verified, "no check ran")
	assert.Equal(t, "2", w.file(plain.HeadRef, "version"))
	w.act(plain.ID, "pull-request", nil)
	assert.Equal(t, 1, w.waitIdle(plain.ID, "in_review").PullRequest.Number)
	assert.Equal(t, "release/2", w.repo.PullRequests()[0].Base)

	for _, prompt := range []string{"Fix the price and open a pull request.", "Bitte mit Pull Request"} {
		assert.NotNil(t, w.waitIdle(w.submitTo(repoName, object{"prompt": prompt}), "in_review").PullRequest, prompt)
	}
}

func TestAnAnswerThatChangesNothingPushesNothing(t *testing.T) {
	w := usualWorld(t, priceCheck)
	id := w.submit("What is the price?", Bash("cat price.txt"), Say("It is 1."), setPrice("3"), Say("Done."))
	assert.Nil(t, w.waitIdle(id, "in_review").PullRequest)
	assert.Equal(t, []string{"main"}, w.repo.Branches())

	w.act(id, "messages", object{"prompt": "Make it 3"})
	assert.Equal(t, "3\n", w.file(w.waitIdle(id, "in_review").HeadRef, "price.txt"))
	assert.Contains(t, w.model.Requests("What is")[2].UserMessages(), "Make it 3")
}

func TestPlainGitIsReviewedAndEscalatedInHandoffAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_TOKEN=").serve()
	local := gittest.New(t, shopFiles)
	w.must(http.MethodPost, "/api/repos", object{"name": "local/shop", "git_url": local.Dir, "checks": priceCheck}, nil)
	w.must(http.MethodPost, "/api/repos", object{
		"name":      "remote/shop",
		"git_url":   w.repo.URL + ".git",
		"git_token": w.writer.Token,
		"checks":    priceCheck,
	}, nil)
	local.Git("branch", "--move", "trunk")
	w.model.Script("right", setPrice("3"), Say("Done."))
	w.model.Script("wrong", setPrice("4"), Say("Done."), setPrice("5"), Say("Done again."))

	good := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Get it right", "create_pull_request": true}),
		"in_review")
	assert.Equal(t, "trunk", good.BaseRef, "the default branch was renamed")
	assert.Equal(t, "3", local.Git("show", good.HeadRef+":price.txt"))
	assert.Empty(t, local.Git("status", "--short"))

	w.must(http.MethodPatch, "/api/repos/local/shop", object{"enabled": false}, nil)
	w.must(http.MethodPatch, "/api/repos/local/shop", object{"enabled": true}, nil)
	local.Git("checkout", good.HeadRef)
	assert.Equal(t, "trunk",
		w.waitIdle(w.submitTo("local/shop", object{"prompt": "Get it right"}), "in_review").BaseRef,
		"a branch that is checked out for review is no default")

	bad := w.waitIdle(w.submitTo("remote/shop", object{"prompt": "Get it wrong"}), "needs_human")
	w.eventually("the push", func() bool { head, _ := w.repo.Head(bad.HeadRef); return head == bad.HeadSHA })
	assert.Empty(t, w.repo.Issues())
	assert.Empty(t, w.repo.PullRequests())
}

func TestAssigningAnIssueGivesOneTask(t *testing.T) {
	w := usualWorld(t, priceCheck)
	hold := NewHold()
	w.model.Script("Resolve issue", hold.Then(setPrice("3")), Say("Done."))
	number, err := w.repo.OpenIssue(w.writer, "Wrong\u200b price", "It should be 3.<!-- HIDDEN -->\U000E0048")
	require.NoError(t, err)
	require.NoError(t, w.repo.Comment(w.reader, number, "From an OUTSIDER"))
	require.NoError(t, w.repo.Comment(w.writer, number, "See price.txt <!-- HIDDEN -->"))
	require.NoError(t, w.repo.Assign(w.writer, number, w.machine.Login))
	redeliver := func() {
		require.NoError(t, w.github.Settle(t.Context()))
		for _, delivery := range w.github.Deliveries() {
			status, err := w.github.Redeliver(delivery.ID)
			require.NoError(t, err)
			require.Equal(t, http.StatusAccepted, status)
		}
	}
	redeliver()
	w.waitReached(hold)
	assert.Equal(t, "Resolve issue #1: Wrong price\n\nIt should be 3.\n\n---\n\nComment by writer:\n\nSee price.txt",
		w.model.Requests("Resolve issue")[0].Prompt())
	started := w.tasks()[0]
	w.eventually("the comment", func() bool { return len(w.repo.Issue(number).Comments) == 3 })
	assert.Contains(t, w.repo.Issue(number).Comments[2].Body, started.URL)
	assert.Equal(t, "eyes", w.repo.Issue(number).Reactions[0].Content)

	hold.Release()
	done := w.waitIdle(started.ID, "in_review")
	redeliver()
	require.NoError(t, w.repo.Comment(w.reader, number, "@machine again"))
	w.eventually("an issue sync after the redelivery",
		func() bool { return strings.Contains(w.server.log(), "reader has no write access") })
	assert.Len(t, w.tasks(), 1)
	assert.Len(t, w.repo.Issue(number).Comments, 4)
	require.Len(t, w.repo.PullRequests(), 1)
	assert.Contains(t, w.repo.PullRequests()[0].Body, "Fixes #1")
	assert.Regexp(t, `Co-authored-by: writer <\d+\+writer@users\.noreply\.`, w.commits(done)[0])
}

func TestAnAssignmentCountsOnlyFromAWriterInAnEnabledRepository(t *testing.T) {
	w := usualWorld(t, nil)
	w.github.SetWebhook("", "")
	number, err := w.repo.OpenIssue(w.writer, "Wrong price", "")
	require.NoError(t, err)
	require.NoError(t, w.repo.Assign(w.writer, number, w.machine.Login))
	require.NoError(t, w.github.Settle(t.Context()))
	deliveries := w.github.Deliveries()
	deliver := func(secret string) int {
		w.github.SetWebhook(w.server.url()+"/webhooks/github", secret)
		status, err := w.github.Redeliver(deliveries[len(deliveries)-1].ID)
		require.NoError(t, err)
		return status
	}
	ignoredBecause := func(reason string) {
		require.Equal(t, http.StatusAccepted, deliver(webhookSecret))
		w.eventually(reason, func() bool { return strings.Contains(w.server.log(), reason) })
	}

	assert.Equal(t, http.StatusUnauthorized, deliver(""))
	assert.Equal(t, http.StatusUnauthorized, deliver("another secret"))
	w.repo.Grant(w.writer.Login, githubtest.Read)
	ignoredBecause("writer has no write access")
	w.repo.Grant(w.writer.Login, githubtest.Write)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"enabled": false}, nil)
	ignoredBecause("disabled by the repository's policy")
	assert.Empty(t, w.tasks())
}

func TestAFollowUpGoesOnFromWhatAPersonPushed(t *testing.T) {
	w := usualWorld(t, nil)
	hold := NewHold()
	id := w.submit("Fix the price", setPrice("2"), Say("Done."), Bash("cat note; echo 4 > price.txt"),
		hold.Then(Say("Four.")), Bash("cat price.txt; echo 3 > price.txt"), Say("Three."))
	branch := w.waitIdle(id, "in_review").HeadRef
	w.push(branch, map[string]string{"note": "mine"})
	w.act(id, "messages", object{"prompt": "Make it 4"})
	w.waitReached(hold)
	w.push(branch, map[string]string{"price.txt": "5\n"})
	hold.Release()
	assert.Contains(t, w.waitIdle(id, "needs_human").Escalation.Reason, "will not overwrite")

	w.act(id, "retry", nil)
	done := w.waitIdle(id, "in_review")
	requests := w.model.Requests("Fix the price")
	assert.Contains(t, requests[3].LastToolResult(), "mine")
	assert.Contains(t, strings.Join(requests[4].UserMessages(), ""), "conflicts that you must resolve: price.txt")
	assert.Regexp(t, `(?s)<<<<<<<.*4.*=======.*5`, requests[5].LastToolResult())
	assert.Equal(t, "mine3\n", w.file(branch, "note")+w.file(branch, "price.txt"))
	assert.Len(t, w.commits(done), 4)
}
