package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model/modeltest"
)

const (
	adminToken    = "admin-token-for-tests"
	webhookSecret = "webhook-secret-for-tests"
	repoName      = "acme/shop"
	// waitTimeout is generous, because only a failing test waits that long.
	waitTimeout = 2 * time.Minute
)

type object = map[string]any

var (
	shopFiles = map[string]string{
		"price.txt": "1\n",
		"check.sh":  "#!/bin/sh\ntest \"$(cat price.txt)\" = 3 || { echo \"want 3, got $(cat price.txt)\"; exit 1; }\n",
	}
	priceCheck = []object{{"name": "price", "run": "./check.sh"}}
)

// world is one test's setup: a fake GitHub, a scripted model, and a Handoff server that uses them.
type world struct {
	t              testing.TB
	github         *githubtest.Server
	repo           *githubtest.Repo
	model          *modeltest.Server
	writer, reader githubtest.User
	machine        githubtest.User
	env            []string
	server         *process
}

// newWorld starts the fake GitHub and the scripted model. Call serve to start Handoff.
func newWorld(t testing.TB, repo githubtest.RepoConfig) *world {
	w := &world{t: t}
	var err error
	w.github, err = githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(w.github.Close)
	w.model, err = modeltest.Start(modeltest.Options{})
	require.NoError(t, err)
	t.Cleanup(w.model.Close)

	w.writer = w.github.AddUser("writer")
	w.reader = w.github.AddUser("reader")
	w.machine = w.github.AddUser("machine")
	repo.Name = repoName
	repo.Files = shopFiles
	repo.Access = map[string]githubtest.Permission{
		"writer":  githubtest.Write,
		"reader":  githubtest.Read,
		"machine": githubtest.Write,
	}
	w.repo, err = w.github.AddRepo(repo)
	require.NoError(t, err)
	w.env = []string{
		"HANDOFF_ADDR=127.0.0.1:0", "HANDOFF_DATA_DIR=" + t.TempDir(), "HANDOFF_ADMIN_TOKEN=" + adminToken,
		"HANDOFF_MODEL_PROVIDER=anthropic", "HANDOFF_MODEL=" + modeltest.Model,
		"HANDOFF_MODEL_BASE_URL=" + w.model.URL, "HANDOFF_MODEL_API_KEY=" + modeltest.APIKey,
		"HANDOFF_GITHUB_URL=" + w.github.URL, "HANDOFF_GITHUB_TOKEN=" + w.machine.Token,
		"HANDOFF_GITHUB_WEBHOOK_SECRET=" + webhookSecret, "HANDOFF_RETRY_BACKOFF=300ms",
	}
	return w
}

// usualWorld marks the test as parallel, starts a server, and enables the repository with the given checks.
func usualWorld(t *testing.T, checks []object) *world {
	t.Parallel()
	return newWorld(t, githubtest.RepoConfig{}).serve().enable(checks)
}

// with adds environment variables for the processes that are started afterwards.
func (w *world) with(env ...string) *world {
	w.env = append(w.env, env...)
	return w
}

func (w *world) serve(flags ...string) *world {
	w.server = start(w.t, w.env, append([]string{"serve"}, flags...)...)
	w.github.SetWebhook(w.server.url()+"/webhooks/github", webhookSecret)
	return w
}

func (w *world) enable(checks []object) *world {
	w.must(http.MethodPost, "/api/repos", object{"name": repoName, "checks": append([]object{}, checks...)}, nil)
	return w
}

// call sends an API request as the admin, and returns the status and the body.
func (w *world) call(method, path string, body any) (int, []byte) {
	w.t.Helper()
	// The scripted model has no steps for a second opinion, so a test that wants one sets enabled_tools itself.
	if repo, isObject := body.(object); isObject && path == "/api/repos" && repo["enabled_tools"] == nil {
		repo["enabled_tools"] = object{"copilot_code_review": false}
	}
	// A baseline would take a slot and run the setup steps and the checks, which many tests count.
	if repo, isObject := body.(object); isObject && path == "/api/repos" && repo["baseline"] == nil {
		repo["baseline"] = false
	}
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, w.server.url()+path, bytes.NewReader(encoded))
	require.NoError(w.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + adminToken}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(w.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(w.t, err)
	return response.StatusCode, answer
}

// must is like call, but requires success, and decodes the body into answer unless that is nil.
func (w *world) must(method, path string, body, answer any) {
	w.t.Helper()
	status, encoded := w.call(method, path, body)
	require.Less(w.t, status, 300, "%s %s: %s", method, path, encoded)
	if answer != nil {
		require.NoError(w.t, json.Unmarshal(encoded, answer))
	}
}

type apiTask struct {
	ID, State, Phase, Reason string
	Attempts                 int
	URL                      string                `json:"html_url"`
	BaseRef                  string                `json:"base_ref"`
	HeadRef                  string                `json:"head_ref"`
	HeadSHA                  string                `json:"head_sha"`
	PullRequest              *struct{ Number int } `json:"pull_request"`
	Escalation               *struct {
		Reason      string
		IssueNumber int `json:"issue_number"`
	}
	HeldPush *struct {
		Commit  string
		Reasons []string
	} `json:"held_push"`
	Conflicted bool
	Behind     bool
	Evidence   struct{ Verified, Pending bool }
}

// submit scripts the model for a prompt, and delegates it with a pull request.
func (w *world) submit(prompt string, steps ...modeltest.Step) string {
	w.model.Script(prompt, steps...)
	return w.submitTo(repoName, object{"prompt": prompt, "create_pull_request": true})
}

func (w *world) submitTo(repo string, body object) string {
	var created apiTask
	w.must(http.MethodPost, "/api/agents/repos/"+repo+"/tasks", body, &created)
	return created.ID
}

// act posts an action, such as "stop" or "retry", to a task.
func (w *world) act(id, verb string, body any) {
	w.must(http.MethodPost, "/api/agents/tasks/"+id+"/"+verb, body, nil)
}

func (w *world) tasks() []apiTask {
	var list struct{ Tasks []apiTask }
	w.must(http.MethodGet, "/api/agents/tasks", nil, &list)
	return list.Tasks
}

func (w *world) eventually(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(waitTimeout); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.FailNow(w.t, "gave up waiting", "for %s; the tasks are %+v", what, w.tasks())
		}
	}
}

// waitTask polls the task until done returns true, and returns the task.
func (w *world) waitTask(id string, done func(apiTask) bool) (t apiTask) {
	w.t.Helper()
	w.eventually("the task", func() bool {
		t = apiTask{}
		w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &t)
		return done(t)
	})
	return t
}

// waitIdle waits until the task is neither queued nor in progress, and has no evidence pending. It requires that the
// task is then in the given phase.
func (w *world) waitIdle(id, phase string) apiTask {
	w.t.Helper()
	t := w.waitTask(id, func(t apiTask) bool {
		return t.State != "queued" && t.State != "in_progress" && !t.Evidence.Pending
	})
	require.Equal(w.t, phase, t.Phase, "%+v %+v", t, t.Escalation)
	return t
}

// waitEscalated waits until the task needs a human and its issue has been opened, and returns both.
func (w *world) waitEscalated(id string) (apiTask, githubtest.Issue) {
	w.t.Helper()
	w.waitIdle(id, "needs_human")
	t := w.waitTask(id, func(t apiTask) bool { return t.Escalation.IssueNumber != 0 })
	return t, w.repo.Issue(t.Escalation.IssueNumber)
}

// waitReached waits until the model is asked for the step that the hold delays.
func (w *world) waitReached(hold *modeltest.Hold) {
	w.t.Helper()
	select {
	case <-hold.Reached():
	case <-time.After(waitTimeout):
		require.FailNow(w.t, "the model was not asked", "%+v", w.tasks())
	}
}

func (w *world) file(ref, path string) string {
	w.t.Helper()
	content, err := w.repo.File(ref, path)
	require.NoError(w.t, err)
	return content
}

func (w *world) commits(t apiTask) []string {
	w.t.Helper()
	messages, err := w.repo.CommitMessages(t.BaseRef + ".." + t.HeadRef)
	require.NoError(w.t, err)
	return messages
}

func setPrice(price string) modeltest.Step { return modeltest.Bash("echo " + price + " > price.txt") }
