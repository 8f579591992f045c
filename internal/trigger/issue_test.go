package trigger_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/task"
)

func comment(text string) func(*world, int) error {
	return func(w *world, n int) error { return w.repo.Comment(w.ada, n, text) }
}

var issueTriggers = map[string]func(*world, int) error{
	"assignment":  func(w *world, n int) error { return w.repo.Assign(w.ada, n, "bot") },
	"label":       func(w *world, n int) error { return w.repo.Label(w.ada, n, "Handoff") },
	"name":        comment("@bot fix it"),
	"command":     comment("/handoff"),
	"copilot":     comment("@copilot fix it"),
	"description": func(w *world, n int) error { return w.repo.Edit(w.ada, n, "Wrong price", "@bot fix it") },
}

func TestEachTriggerStartsOneTaskFromAWriter(t *testing.T) {
	for name, act := range issueTriggers {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			number := w.issue(w.ada)
			w.ok(act(w, number))
			started := w.one()
			assert.Equal(t, number, started.Issue.Number)
			assert.Equal(t, "ada", started.Requester.Login)
			assert.True(t, started.WantsPullRequest)
			assert.False(t, started.Outsider)
			assert.Equal(t, []task.Task{started}, w.poll(), "the poller finds nothing new")

			denied := w.issue(w.ada)
			w.ok(act(w, denied))
			w.repo.Grant("ada", githubtest.Read)
			w.one()
			w.repo.Grant("ada", githubtest.Write)
			w.ok(w.syncIssue(denied))
			w.one()

			w.configure(admin.RepositoryChange{Agent: new(policy.Disabled)})
			w.ok(act(w, w.issue(w.ada)))
			assert.Len(t, w.poll(), 1)
		})
	}
}

func TestOnlyWhatWritersVisiblySaidReachesTheModel(t *testing.T) {
	w := newWorld(t)
	_, err := w.services.Values.SetValue(w.ctx, "acme", admin.ValueChange{
		Name: "key", Secret: true, Text: new("hunter2"),
	})
	number := w.issue(w.eve)
	w.ok(err,
		w.repo.Comment(w.eve, number, "@bot OUTSIDER"), w.repo.Comment(w.hub.AddUser("ci[bot]"), number, "@bot ROBOT"),
		w.repo.Comment(w.bot, number, "@bot OURSELVES"), w.repo.Comment(w.ada, number, "> @bot\n\nSee price.txt"),
		w.repo.Label(w.ada, number, "bug"), w.repo.Assign(w.ada, number, "eve"))
	require.Empty(t, w.settle())

	w.ok(w.repo.Comment(w.ada, number, "@bot use hun\u200bter2<!-- HIDDEN -->"))
	started := w.one()
	assert.Equal(t,
		"Resolve issue #1: Wrong price\n\nIt should be 3.\n\n---\n\nComment by ada:\n\n> @bot\n\nSee price.txt"+
			"\n\n---\n\nRequest by ada:\n\n@bot use ***",
		started.Prompt)
	assert.True(t, started.Outsider, "Eve wrote the issue")
	for i, c := range w.repo.Issue(number).Comments {
		assert.Equal(t, i == 4, len(c.Reactions) == 1, c.Body)
	}
}

func TestTheLabelAndTheMentionsAreTheRepositorys(t *testing.T) {
	w := newWorld(t)
	w.repo.SetCopilot(githubtest.Copilot{Assignable: true})
	number := w.issue(w.ada)
	w.ok(w.repo.Comment(w.ada, number, "@copilot fix it"))
	require.Empty(t, w.settle(), "GitHub's own agent answers to that")

	w.configure(admin.RepositoryChange{TriggerLabel: new("agent"), TriggerMentions: &[]string{"/Fix"}})
	w.ok(w.repo.Comment(w.ada, number, "/handoff"), w.repo.Label(w.ada, number, "handoff"))
	require.Empty(t, w.settle())
	w.ok(w.repo.Label(w.ada, number, "agent"), w.repo.Comment(w.ada, w.issue(w.ada), "/fix"),
		w.repo.Comment(w.ada, w.issue(w.ada), "@bot"))
	assert.Len(t, w.settle(), 3)
}

func TestANewLabelSettingDoesNotReplayOldLabels(t *testing.T) {
	w := newWorld(t)
	repo, err := w.services.Repositories.Repository(w.ctx, repoName)
	repo.EnabledAt = repo.EnabledAt.Add(-time.Hour)
	_, saveErr := w.services.Store.SaveRepository(w.ctx, repo)
	w.hub.SetClockOffset(-time.Minute)
	number := w.issue(w.ada)
	w.ok(err, saveErr, w.repo.Label(w.ada, number, "agent"))
	w.hub.SetClockOffset(0)
	w.configure(admin.RepositoryChange{TriggerLabel: new("agent")})
	w.ok(w.repo.Comment(w.ada, number, "Any news?"))
	assert.Empty(t, w.settle())
}

func TestAFurtherTriggerSteersTheIssuesTask(t *testing.T) {
	w := newWorld(t)
	number := w.issue(w.ada)
	w.ok(w.repo.Assign(w.ada, number, "bot"), w.repo.Label(w.ada, number, "handoff"),
		w.repo.Comment(w.ada, number, "@bot first"), w.repo.Comment(w.ada, number, "@bot second"))
	steered := w.one()
	assert.Equal(t, []string{"Resolve issue #1: Wrong price\n\nIt should be 3.", "@bot first", "@bot second"},
		unread(steered))
	assert.Equal(t, number, steered.GitHubRequest.Number)

	w.apply(steered, task.StopRequested{}, task.CloseRequested{})
	w.ok(w.repo.Comment(w.ada, number, "@bot start over"))
	assert.Len(t, w.settle(), 2, "the first is over")
}

func TestWithdrawingStopsTheTaskAndHandingOverResumesIt(t *testing.T) {
	for name, withdraw := range map[string]func(*world, int) error{
		"unassigning and unlabelling": func(w *world, n int) error {
			return errors.Join(w.repo.Unassign(w.ada, n, "bot"), w.repo.Unlabel(w.ada, n, "handoff"))
		},
		"closing": func(w *world, n int) error { return w.repo.CloseIssue(w.ada, n) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			number := w.issue(w.ada)
			unseen := w.issue(w.ada)
			for _, n := range []int{number, unseen} {
				w.ok(w.repo.Assign(w.ada, n, "bot"), w.repo.Label(w.ada, n, "handoff"))
			}
			w.ok(withdraw(w, unseen))
			require.Equal(t, task.Queued, w.one().Phase, "what was withdrawn in time starts nothing")

			w.ok(withdraw(w, number))
			assert.Equal(t, "Stopped by ada on GitHub", w.one().Reason)
			w.ok(w.repo.Reopen(w.ada, number), w.repo.Unassign(w.ada, number, "bot"))
			assert.Equal(t, task.Stopped, w.one().Phase)
			w.ok(w.repo.Assign(w.ada, number, "bot"))
			assert.Equal(t, task.Queued, w.one().Phase)
		})
	}
}

func TestTheAppWorksAloneOrBesideTheMachineUser(t *testing.T) {
	for name, wanted := range map[string]int{"alone": 2, "beside": 3} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			app := w.hub.AddApp(githubtest.AppConfig{Slug: "acme-agent"})
			w.ok(w.services.Settings.SaveGitHubApp(w.ctx, w.hub.URL, &github.App{
				ID:            app.ID,
				Slug:          app.Slug,
				PrivateKey:    app.PrivateKey,
				WebhookSecret: app.WebhookSecret,
			}))
			if name == "alone" {
				w.services.Settings.Env.GitHub.Token = ""
			}
			w.hub.SetWebhook(w.webhookURL, app.WebhookSecret)
			client, err := w.services.Settings.GitHubClient(w.ctx)
			w.ok(err)
			before, _ := client.Actor(w.ctx, repoName)
			require.False(t, before.Bot, "the App is not installed yet")
			app.Install(w.repo)

			mentioned := w.issue(w.ada)
			w.ok(w.repo.Comment(w.ada, mentioned, "@acme-agent fix it"), w.repo.Label(w.ada, w.issue(w.ada), "handoff"),
				w.repo.Assign(w.ada, w.issue(w.ada), "bot"))
			assert.Len(t, w.settle(), wanted)
			assert.Equal(t, app.Bot.Login, w.repo.Issue(mentioned).Comments[0].Reactions[0].Author)
		})
	}
}

func TestAWithdrawalCancelsOnlyItsOwnKindOfRequest(t *testing.T) {
	w := newWorld(t)
	number := w.issue(w.ada)
	w.ok(w.repo.Label(w.ada, number, "handoff"), w.repo.Assign(w.ada, number, "bot"),
		w.repo.Unlabel(w.ada, number, "handoff"))
	assert.Equal(t, task.Queued, w.one().Phase)
	w.ok(w.repo.Unassign(w.ada, number, "bot"))
	assert.Equal(t, task.Stopped, w.one().Phase)

	w.ok(w.repo.Comment(w.ada, number, "/handoff go on"), w.repo.Label(w.ada, number, "handoff"),
		w.repo.Unlabel(w.ada, number, "handoff"))
	assert.Equal(t, task.Queued, w.one().Phase, "the mention stands")
}

// reviewedIssue returns the task of a new issue, idle and with a pull request.
func (w *world) reviewedIssue() task.Task {
	w.ok(w.repo.Label(w.ada, w.issue(w.ada), "handoff"))
	t := w.one()
	opened := task.PullRequestOpened{Link: task.Link{Number: w.pull(w.bot, t.HeadRef)}}
	w.apply(t, task.Started{Rules: t.Rules}, task.Prepared{}, task.InboxRead{}, opened, task.AgentFinished{})
	return w.one()
}

func TestAMentionOnAClosedIssueIsAnswered(t *testing.T) {
	w := newWorld(t)
	number := w.reviewedIssue().Issue.Number
	other := w.issue(w.ada)
	for _, n := range []int{number, other} {
		w.ok(w.repo.CloseIssue(w.ada, n), w.repo.Comment(w.ada, n, "/handoff more"))
	}
	assert.Equal(t, []string{"/handoff more"}, unread(w.one()))
	assert.Contains(t, w.repo.Issue(other).Comments[1].Body, "Reopen it")
}

func TestAReopenedPullRequestBringsItsTaskBack(t *testing.T) {
	w := newWorld(t)
	first := w.reviewedIssue()
	issue := first.Issue.Number
	pull := first.PullRequest.Number
	closePull := func() {
		w.ok(w.repo.CloseIssue(w.ada, pull))
		w.apply(first, task.PullRequestEnded{})
		require.Equal(t, task.Closed, w.one().Phase)
	}
	closePull()
	w.ok(w.repo.Reopen(w.ada, pull))
	assert.Equal(t, task.InReview, w.one().Phase)

	closePull()
	w.ok(w.repo.Reopen(w.ada, pull), w.repo.Comment(w.ada, issue, "/handoff more"), w.syncIssue(issue))
	assert.Equal(t, []string{"/handoff more"}, unread(w.one()), "the issue was read first")

	closePull()
	w.ok(w.repo.Comment(w.ada, issue, "/handoff start over"))
	require.Len(t, w.settle(), 2)
	w.ok(w.repo.Reopen(w.ada, pull))
	assert.Equal(t, task.Closed, w.settle()[0].Phase, "another task has the issue")
}
