package web_test

import (
	"cmp"
	"fmt"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// proposal is a task with a real branch and, on GitHub, a draft pull request. The test acts as its worker.
type proposal struct {
	task.Task
	m *team
}

func (m *team) git(stdin string, args ...string) string {
	command := exec.Command("git", args...)
	command.Dir = m.shop.Dir
	command.Stdin = strings.NewReader(stdin)
	output, err := command.Output()
	require.NoError(m.t, err, "git %v", args)
	return string(output)
}

func (m *team) revision(name string) string { return strings.TrimSpace(m.git("", "rev-parse", name)) }

func (m *team) push(branch string, files map[string]string) string {
	commit, err := m.shop.Commit(m.hub.AddUser("acme"), branch, "Change files", files)
	require.NoError(m.t, err)
	return commit
}

func (m *team) propose(by *site, repo string, files map[string]string) *proposal {
	got := by.call("POST", "/api/agents/repos/"+repo+"/tasks",
		fmt.Sprintf(`{"prompt": "Fix the cart", "create_pull_request": %t}`, repo == repoName))
	p := &proposal{Task: task.Task{ID: decode[struct{ ID string }](m.t, got.body).ID}, m: m}
	return p.reload().deliver(files)
}

func (p *proposal) reload() *proposal {
	var err error
	p.Task, err = p.m.Store.Task(p.m.t.Context(), p.ID)
	require.NoError(p.m.t, err)
	return p
}

func (p *proposal) apply(facts ...task.Fact) {
	for _, fact := range facts {
		var err error
		p.Task, err = p.m.Store.Apply(p.m.t.Context(), p.ID, fact)
		require.NoError(p.m.t, err, "%T", fact)
	}
}

// deliver takes the task to review with one more commit.
func (p *proposal) deliver(files map[string]string) *proposal {
	m := p.m
	ctx := p.m.t.Context()
	if p.reload().Phase != task.Queued {
		p.apply(task.MessageReceived{Message: task.Message{Text: "More", Author: "Someone"}})
	}
	p.apply(task.Started{Rules: p.Rules},
		task.Prepared{BaseRef: "main", BaseSHA: cmp.Or(p.BaseSHA, m.revision("main"))}, task.InboxRead{})
	commit := m.push(p.HeadRef, files)
	_, err := m.Store.Revise(ctx, p.ID, store.Revision{
		Fact: task.AgentFinished{
			Commit: commit,
		},
		Diff: &store.Diff{Patch: []byte(m.git("", "diff", p.DiffBase(), commit))},
		Checkpoints: []store.Checkpoint{
			{
				Tree: m.revision(commit + "^{tree}"),
				Pack: []byte(m.git(commit+"\n", "pack-objects", "--revs", "--stdout")),
			},
		},
	})
	require.NoError(m.t, err)
	p.apply(task.Pushed{Commit: commit})
	if p.OnGitHub && !p.PullRequest.Exists() {
		client, err := m.Settings.GitHubClient(ctx)
		require.NoError(m.t, err)
		pull, err := client.EnsurePullRequest(ctx, p.Repo,
			github.PullRequestDraft{Head: p.HeadRef, Base: "main", Title: p.Title})
		require.NoError(m.t, err)
		p.apply(task.PullRequestOpened{Link: task.Link{Number: pull.Number, URL: pull.URL}})
	}
	p.apply(task.LocalChecksFinished{Commit: commit}, task.RemoteChecksFinished{Commit: commit})
	require.Equal(m.t, task.InReview, p.Phase)
	return p
}

func (p *proposal) api() string { return "/api/agents/tasks/" + p.ID }

// act posts a review action for the commit that the test last saw, and checks the response's status and text.
func (p *proposal) act(by *site, verb string, status int, words string) {
	p.m.t.Helper()
	got := by.call("POST", p.api()+"/"+verb, `{"commit": "`+p.HeadSHA+`"}`)
	require.Equal(p.m.t, status, got.status, got.body)
	require.Contains(p.m.t, got.body, words)
}
