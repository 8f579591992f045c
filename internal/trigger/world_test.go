package trigger_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/trigger"
)

const (
	repoName      = "acme/shop"
	webhookSecret = "webhook secret"
)

// instanceAdmin is the actor who changes the settings.
var instanceAdmin = store.User{ID: 1, IsAdmin: true}

// world has an enabled repository and no running agent, so a task stays in the phase that a test puts it in. Ada has
// write access, and Eve read access.
type world struct {
	services      *app.Services
	reconciler    *trigger.Reconciler
	t             *testing.T
	ctx           context.Context
	hub           *githubtest.Server
	repo          *githubtest.Repo
	ada, eve, bot githubtest.User
	webhookURL    string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return worldOn(t, storetest.SQLite(t))
}

func worldOn(t *testing.T, db *store.Store) *world {
	hub, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(hub.Close)
	w := &world{
		t:   t,
		ctx: t.Context(),
		hub: hub,
		ada: hub.AddUser("ada"),
		eve: hub.AddUser("eve"),
		bot: hub.AddUser("bot"),
	}
	w.repo, err = hub.AddRepo(githubtest.RepoConfig{
		Name:  repoName,
		Files: map[string]string{"README.md": "Hello\n"},
		Access: map[string]githubtest.Permission{
			"ada":     githubtest.Write,
			"eve":     githubtest.Read,
			"bot":     githubtest.Write,
			"ci[bot]": githubtest.Write,
		},
	})
	w.ok(err)
	env := settings.Env{
		DataDir: t.TempDir(),
		GitHub:  settings.GitHub{URL: hub.URL, Token: w.bot.Token, WebhookSecret: webhookSecret},
	}
	w.services = app.New(db, env)
	w.reconciler = w.services.NewReconciler(time.Minute)
	_, err = w.services.Repositories.EnableRepository(w.ctx, instanceAdmin, repoName, admin.RepositoryChange{})
	w.ok(err)

	receiver := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		if err := w.receive(request); err != nil {
			http.Error(answer, err.Error(), http.StatusBadRequest)
		}
	}))
	t.Cleanup(receiver.Close)
	w.webhookURL = receiver.URL
	hub.SetWebhook(receiver.URL, webhookSecret)
	return w
}

func (w *world) ok(errs ...error) {
	w.t.Helper()
	for _, err := range errs {
		require.NoError(w.t, err)
	}
}

// settle runs the jobs that the deliveries so far have caused, as a worker would. It returns the tasks, oldest first.
func (w *world) settle() []task.Task {
	w.t.Helper()
	handlers := map[store.JobKind]func(context.Context, *store.Lease) (time.Duration, error){
		store.InstallationJob: w.services.Webhooks.RunInstallationChange,
		store.IssueSyncJob:    w.reconciler.RunIssueSync,
	}
	for {
		w.ok(w.hub.Settle(w.ctx))
		due, err := w.services.Store.Dispatch(w.ctx)
		w.ok(err)
		if len(due) == 0 {
			return w.tasks()
		}
		for _, job := range due {
			if handle := handlers[job.Kind]; handle != nil {
				lease, err := w.services.Store.Claim(w.ctx, job, time.Minute)
				w.ok(err)
				again, err := handle(w.ctx, lease)
				w.ok(err, lease.Release(w.ctx, 0))
				require.Zero(w.t, again, "%s failed", job.Subject)
			}
		}
	}
}

// one settles, and returns the only task.
func (w *world) one() task.Task {
	w.t.Helper()
	tasks := w.settle()
	require.Len(w.t, tasks, 1)
	return tasks[0]
}

func (w *world) tasks() []task.Task {
	tasks, err := w.services.Store.Tasks(w.ctx, store.TaskFilter{ByCreation: true, Ascending: true})
	w.ok(err)
	return tasks
}

func (w *world) syncIssue(number int) error {
	return w.reconciler.SyncIssue(w.ctx, store.IssueRef{Repo: repoName, Number: number})
}

// receive verifies and stores a delivery, as the web server does.
func (w *world) receive(request *http.Request) error {
	secrets, err := w.services.Settings.WebhookSecrets(request.Context())
	if err != nil {
		return err
	}
	hint, err := github.ReadWebhook(request, secrets...)
	if err != nil {
		return err
	}
	return w.services.Webhooks.Receive(request.Context(), hint)
}

func (w *world) poll() []task.Task {
	w.t.Helper()
	_, err := w.reconciler.RunPoll(w.ctx, nil)
	w.ok(err)
	return w.settle()
}

func (w *world) configure(change admin.RepositoryChange) {
	_, err := w.services.Repositories.UpdateRepository(w.ctx, instanceAdmin, repoName, change)
	w.ok(err)
}

func (w *world) apply(t task.Task, facts ...task.Fact) task.Task {
	w.t.Helper()
	for _, fact := range facts {
		var err error
		t, err = w.services.Store.Apply(w.ctx, t.ID, fact)
		w.ok(err)
	}
	return t
}

func (w *world) issue(by githubtest.User) int {
	number, err := w.repo.OpenIssue(by, "Wrong price", "It should be 3.")
	w.ok(err)
	return number
}

func (w *world) pull(by githubtest.User, branch string) int {
	_, err := w.repo.Commit(w.ada, branch, "Set the price", map[string]string{"price.txt": "2\n"})
	w.ok(err)
	number, err := w.repo.OpenPullRequest(by,
		githubtest.NewPull{Head: branch, Title: "Set the price", Body: "It was 1."})
	w.ok(err)
	return number
}

// working returns a new task whose agent has read its prompt.
func (w *world) working() task.Task {
	t, err := w.services.Tasks.Submit(w.ctx, store.User{ID: 1, Name: "Admin"},
		delegate.Submission{Repo: repoName, Prompt: "Fix the price", CreatePullRequest: true})
	w.ok(err)
	return w.apply(t, task.Started{Rules: t.Rules}, task.Prepared{}, task.InboxRead{})
}

// inReview returns a task that is in review, and the number of its pull request.
func (w *world) inReview() (task.Task, int) {
	t := w.working()
	number := w.pull(w.bot, t.HeadRef)
	return w.apply(t, task.PullRequestOpened{Link: task.Link{Number: number}}, task.AgentFinished{}), number
}

// report opens a needs-human issue, as the publisher would.
func (w *world) report() int {
	client, err := w.services.Settings.GitHubClient(w.ctx)
	w.ok(err)
	issue, err := client.EnsureIssue(w.ctx, repoName,
		github.IssueDraft{Key: "report", Title: "Help", Body: "Ask @bot", Assignee: "ada"})
	w.ok(err)
	return issue.Number
}

func (w *world) escalated() (task.Task, int) {
	number := w.report()
	blocked := task.Faulted{Err: fault.Permanent("", "blocked")}
	return w.apply(w.working(), blocked, task.NeedsHumanIssueOpened{Link: task.Link{Number: number}}), number
}

func unread(t task.Task) (texts []string) {
	for _, message := range t.Inbox {
		texts = append(texts, message.Text)
	}
	return texts
}
