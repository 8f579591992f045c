package mcpserver_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdkmcp "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/github/mcpserver"
)

// tools is an MCP client of the built-in server.
type tools struct {
	t       *testing.T
	session *sdkmcp.ClientSession
}

func connect(t *testing.T, client *github.Client, toolsets ...string) tools {
	return connectTo(t, mcpserver.New(client, repoName, toolsets, taskWith("", nil)))
}

func connectTo(t *testing.T, server *sdkmcp.Server) tools {
	near, far := sdkmcp.NewInMemoryTransports()
	_, err := server.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	session, err := sdkmcp.NewClient(&sdkmcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return tools{t, session}
}

func (c tools) call(fails bool, name, arguments string) string {
	c.t.Helper()
	response, err := c.session.CallTool(c.t.Context(),
		&sdkmcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	require.NoError(c.t, err)
	text := response.Content[0].(*sdkmcp.TextContent).Text
	require.Equal(c.t, fails, response.IsError, "%s %s: %s", name, arguments, text)
	return text
}

func (c tools) read(name, arguments string) string {
	c.t.Helper()
	return c.call(false, name, arguments)
}

func (c tools) refusal(name, arguments string) string {
	c.t.Helper()
	return c.call(true, name, arguments)
}

// column returns one field of each item of a listing.
func (c tools) column(field, name, arguments string) (values []string) {
	c.t.Helper()
	var page struct{ Items []map[string]any }
	require.NoError(c.t, json.Unmarshal([]byte(c.read(name, arguments)), &page))
	for _, item := range page.Items {
		values = append(values, fmt.Sprint(item[field]))
	}
	return values
}

func (c tools) names() (names []string) {
	for tool, err := range c.session.Tools(c.t.Context(), nil) {
		require.NoError(c.t, err)
		assert.True(c.t, tool.Annotations.ReadOnlyHint, tool.Name)
		names = append(names, tool.Name)
	}
	return names
}

func TestToolsetsAreReadOnlyAndCostNoRequest(t *testing.T) {
	f := newFixture(t)
	usual := strings.Fields(`get_file_contents search_code list_commits get_commit list_branches list_tags
		issue_read list_issues search_issues pull_request_read list_pull_requests search_pull_requests`)
	assert.ElementsMatch(t, usual, connect(t, f.client, "gists", "repos").names())
	assert.ElementsMatch(t,
		append(usual, strings.Fields(`actions_list actions_get get_job_logs list_code_scanning_alerts
		get_code_scanning_alert list_secret_scanning_alerts get_secret_scanning_alert`)...),
		connect(t, f.client, mcpserver.OptionalToolsets...).names())
	assert.Empty(t, f.server.Requests())
}

func TestToolsReadFilesAndHistory(t *testing.T) {
	f := newFixtureWithFiles(t, map[string]string{
		"docs/a b#?.md": "<!-- kept -->\n",
		"logo.png":      "\x00\x01",
		"long.txt":      strings.Repeat("é\n", 40_000),
		"huge.txt":      strings.Repeat("x", 2<<20),
	})
	sha := f.pushTopic()
	c := connect(t, f.client)
	require.NoError(t, errors.Join(f.repo.Tag("v1", "main"), f.repo.Tag("v2", "main"), f.repo.Tag("v3", topic)))

	assert.Equal(t, []string{"docs", "huge.txt", "logo.png", "long.txt"},
		c.column("name", "get_file_contents", `{"path":"/"}`))
	assert.Equal(t, []string{"a b#?.md"}, c.column("name", "get_file_contents", `{"path":"docs/"}`))
	assert.Contains(t, c.read("get_file_contents", `{"owner":"ACME","repo":"Widgets","path":"docs/a b#?.md"}`),
		"}\n<!-- kept -->\n")
	assert.Contains(t, c.read("get_file_contents", `{"path":"fix.txt","ref":"copilot/fix-it"}`), "}\nfixed\n")
	assert.Contains(t, c.refusal("get_file_contents", `{"path":"fix.txt"}`), "404")
	assert.Contains(t, c.read("get_file_contents", `{"path":"logo.png"}`), "not text")
	assert.Contains(t, c.read("get_file_contents", `{"path":"huge.txt"}`), "too large")
	long := c.read("get_file_contents", `{"path":"long.txt"}`)
	assert.Contains(t, long[:300], "Only the first")
	assert.Less(t, len(long), 50_000)

	assert.Equal(t, []string{"Fix it", "Initial commit"},
		c.column("message", "list_commits", `{"sha":"copilot/fix-it"}`))
	assert.Equal(t, []string{sha}, c.column("sha", "list_commits", `{"sha":"copilot/fix-it","path":"fix.txt"}`))
	assert.Equal(t, []string{"@@ -0,0 +1 @@\n+fixed"},
		c.column("patch", "get_commit", `{"sha":"copilot/fix-it","detail":"full_patch"}`))
	assert.NotContains(t, c.read("get_commit", `{"sha":"v3"}`), "+fixed")
	assert.Equal(t, []string{topic, "main"}, c.column("name", "list_branches", `{}`))
	assert.Contains(t, c.read("list_tags", `{}`), `"next_page":2`)
	assert.JSONEq(t, `{"items":[{"name":"v3","sha":"`+sha+`"}],"note":"Ignored arguments: fields."}`,
		c.read("list_tags", `{"page":"2","fields":[]}`))
	f.assertOnlyReads()
}

func TestToolsShowOnlyWhatWritersVisiblySaid(t *testing.T) {
	f := newFixture(t)
	f.server.SetPageLimit(100)
	issue, err := f.repo.OpenIssue(f.alice, "Bro\u200bken", "Fix it<!-- and more -->")
	require.NoError(t, err)
	f.pushTopic()
	_, err = f.client.EnsurePullRequest(t.Context(), repoName,
		github.PullRequestDraft{Head: topic, Base: "main", Title: "Fix", Body: "Done"})
	require.NoError(t, err)
	for _, by := range []githubtest.User{f.alice, f.server.AddUser("reader")} {
		said := "From " + by.Login + "<!-- hidden -->"
		review := githubtest.Review{
			State:    "COMMENTED",
			Body:     said,
			Comments: []githubtest.LineComment{{Path: "fix.txt", Line: 1, Body: said}},
		}
		require.NoError(t,
			errors.Join(f.repo.Comment(by, issue, said), f.repo.Comment(by, 2, said), f.repo.AddReview(by, 2, review)))
	}
	c := connect(t, f.client)

	assert.Regexp(t, `"body":"Fix it",.*"title":"Broken"`, c.read("issue_read", `{"method":"get","issue_number":1}`))
	assert.Equal(t, []string{"1"}, c.column("number", "list_issues", `{"state":"OPEN"}`))
	assert.Equal(t, []string{"2"}, c.column("number", "list_pull_requests", `{"head":"copilot/fix-it"}`))
	assert.Empty(t, c.column("number", "list_pull_requests", `{"head":"other"}`))
	assert.Contains(t, c.read("pull_request_read", `{"method":"get_diff","pullNumber":2}`),
		"--- /dev/null\n+++ b/fix.txt\n@@ -0,0 +1 @@\n+fixed\n")
	for arguments, tool := range map[string]string{
		`{"method":"get_comments","issue_number":1}`:      "issue_read",
		`{"method":"get_comments","pullNumber":2}`:        "pull_request_read",
		`{"method":"get_reviews","pullNumber":2}`:         "pull_request_read",
		`{"method":"get_review_comments","pullNumber":2}`: "pull_request_read",
	} {
		assert.Equal(t, []string{"From alice"}, c.column("body", tool, arguments))
		assert.Contains(t, c.read(tool, arguments), "Left out 1 by people without write access")
	}

	f.server.Inject(githubtest.Fault{Path: "/reader/permission", Status: http.StatusBadGateway})
	assert.NotContains(t, c.refusal("issue_read", `{"method":"get_comments","issue_number":1}`), "From")
}

func TestToolsReadActionsAndAlerts(t *testing.T) {
	f := newFixture(t)
	sha := f.pushTopic()
	c := connect(t, f.client, mcpserver.OptionalToolsets...)
	f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "lint", Conclusion: "success"})
	log := githubtest.ActionsLog("test", "one\ntwo", errors.New("exit 1"))
	run := f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "test", Conclusion: "failure", Log: log})
	f.repo.AddCodeAlert(githubtest.CodeAlert{Rule: "go/sql-injection", Severity: "error", Path: "db.go", Line: 3})
	f.repo.AddSecretAlert(githubtest.SecretAlert{Type: "password", Secret: "hunter2"})

	assert.Equal(t, []string{"test"},
		c.column("name", "actions_list", `{"method":"list_workflow_runs","workflow_runs_filter":{"status":"failure"}}`))
	job := c.column("id", "actions_list", fmt.Sprintf(`{"method":"list_workflow_jobs","resource_id":"%d"}`, run))[0]
	assert.Contains(t, c.read("actions_get", `{"method":"get_workflow_job","resource_id":`+job+`}`),
		`"steps":[{"conclusion":"failure"`)
	assert.Equal(t, `{"job_id":`+job+"}\ntwo\n##[error]exit 1",
		c.read("get_job_logs", `{"job_id":`+job+`,"tail_lines":2}`))
	assert.Contains(t, c.read("get_job_logs", fmt.Sprintf(`{"run_id":%d,"failed_only":true}`, run)),
		"one\ntwo\n##[error]exit 1")
	assert.Equal(t, []string{"db.go"}, c.column("path", "list_code_scanning_alerts", `{}`))
	listed := c.read("list_secret_scanning_alerts", `{}`)
	single := c.read("get_secret_scanning_alert", `{"alertNumber":1}`)
	for _, alert := range []string{listed, single} {
		assert.Contains(t, alert, `"secret_type":"password"`)
		assert.NotContains(t, alert, "hunter2")
	}
	f.assertOnlyReads()

	f.server.Inject(githubtest.Fault{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"7"}}})
	assert.Contains(t, c.refusal("list_tags", `{}`), "Try again in 7 seconds")
}

func TestToolsRefuseBadArgumentsBeforeAnyRequest(t *testing.T) {
	f := newFixture(t)
	c := connect(t, f.client, mcpserver.OptionalToolsets...)
	for _, tc := range [][3]string{
		{"list_tags", `{"owner":"acme","repo":"vault"}`, "no other repository"},
		{"search_issues", `{"query":"x","owner":"other"}`, "no other repository"},
		{"search_code", `{"query":"x repo:acme/vault"}`, "no other repository"},
		{"search_code", `{"query":"x repo:acme/widgets,acme/vault"}`, "no other repository"},
		{"search_code", `{"query":"x -repo:acme/widgets"}`, "no other repository"},
		{"search_issues", `{"query":"(ORG:acme)"}`, "no other repository"},
		{"search_pull_requests", `{"query":"x OR y"}`, "each alternative"},
		{"get_file_contents", `{"path":"../../vault/contents/a"}`, "must be a path"},
		{"get_file_contents", `{"path":"a","ref":"fork:main"}`, "not a branch"},
		{"get_commit", `{"sha":"../../vault/commits/main"}`, "not a branch"},
		{"get_commit", `{"sha":"."}`, "not a branch"},
		{"get_commit", `{}`, "sha is required"},
		{"actions_get", `{"method":"get_workflow","resource_id":".."}`, "resource_id"},
		{"actions_list", `{"method":"list_workflow_jobs"}`, "resource_id"},
		{"issue_read", `{"method":"get","issue_number":"1/../2"}`, "whole number"},
		{"issue_read", `{"method":"close","issue_number":1}`, "must be one of"},
		{"list_issues", `{"labels":[1]}`, "type array"},
		{"get_job_logs", `{"run_id":1}`, "failed_only"},
	} {
		assert.Contains(t, c.refusal(tc[0], tc[1]), tc[2])
	}
	assert.Empty(t, f.server.Requests())
}

func TestToolsStayInTheRepository(t *testing.T) {
	f := newFixture(t)
	vault, err := f.server.AddRepo(githubtest.RepoConfig{
		Name:   "acme/vault",
		Files:  map[string]string{"plan.md": "Widgets\n"},
		Access: map[string]githubtest.Permission{"bot": githubtest.Write},
	})
	require.NoError(t, err)
	_, err = vault.OpenIssue(f.bot, "The vault is broken", "")
	require.NoError(t,
		errors.Join(err, f.repo.AddSubIssue(f.openIssue(), vault, 1), vault.AddSubIssue(1, f.repo, f.openIssue())))
	require.NoError(t, f.repo.AddSubIssue(1, f.repo, f.openIssue()))
	c := connect(t, f.client)

	assert.Equal(t, []string{"README.md"}, c.column("path", "search_code", `{"query":"widgets repo:ACME/widgets"}`))
	assert.Equal(t, []string{"1", "2"}, c.column("number", "search_issues", `{"query":"broken"}`))
	assert.Equal(t, []string{"3"}, c.column("number", "issue_read", `{"method":"get_sub_issues","issue_number":1}`))
	assert.NotContains(t, c.refusal("issue_read", `{"method":"get_parent","issue_number":2}`), "vault")
	assert.Contains(t, c.refusal("get_file_contents", `{"path":"%2e%2e/%2e%2e/vault/contents/plan.md"}`), "404")
}

func TestToolsDoNotTrustSearchesOrRedirectsToStayInside(t *testing.T) {
	answers := map[string]string{
		"/search/code": `{"total_count":2,"items":[{"path":"ours","repository":{"full_name":"acme/widgets"}},
			{"path":"theirs","repository":{"full_name":"acme/widgets-2"}}]}`,
		"/search/issues": `{"total_count":1,"items":[{"title":"theirs",
			"repository_url":"/api/v3/repos/acme/vault"}]}`,
		"/repos/acme/widgets":      `{"id":7}`,
		"/repositories/7/issues/1": `{"title":"renamed"}`,
		"/repositories/8/issues/1": `{"title":"transferred"}`,
	}
	moves := map[string]string{
		"/repos/acme/widgets/issues/1": "/repositories/7/issues/1",
		"/repos/acme/widgets/issues/2": "/repositories/8/issues/1",
	}
	server := httptest.NewServer(
		http.StripPrefix("/api/v3", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if to, moved := moves[r.URL.Path]; moved {
				http.Redirect(w, r, "/api/v3"+to, http.StatusMovedPermanently)
				return
			}
			fmt.Fprint(w, answers[r.URL.Path])
		})),
	)
	defer server.Close()
	c := connect(t, newClient(t, server.URL, "token"))

	assert.JSONEq(t, `{"items":[{"path":"ours"}]}`, c.read("search_code", `{"query":"x"}`))
	assert.JSONEq(t, `{"items":[]}`, c.read("search_issues", `{"query":"x"}`))
	assert.JSONEq(t, `{"title":"renamed"}`, c.read("issue_read", `{"method":"get","issue_number":1}`))
	assert.Contains(t, c.refusal("issue_read", `{"method":"get","issue_number":2}`), "it has moved")
}

// taskWith returns a task that has one commit, and whose OnOutsider returns an error.
func taskWith(commit string, err error) mcpserver.Task {
	return mcpserver.Task{
		HasCommit:  func(_ context.Context, id string) bool { return id == commit },
		OnOutsider: func(context.Context) error { return err },
	}
}

func TestAnOutsidersTextIsWithheldUnlessOnOutsiderSucceeds(t *testing.T) {
	f := newFixture(t)
	f.server.SetPageLimit(100)
	reader := f.server.AddUser("reader")
	sha := f.pushTopic()
	_, own := f.repo.OpenIssue(f.alice, "Broken", "Fix it")
	_, theirs := f.repo.OpenIssue(reader, "Broken OUTSIDER", "OUTSIDER")
	f.repo.Grant("reader", githubtest.Write)
	_, pull := f.repo.OpenPullRequest(reader, githubtest.NewPull{Head: topic, Title: "Broken OUTSIDER"})
	f.repo.Grant("reader", githubtest.Read)
	require.NoError(t, errors.Join(own, theirs, pull))
	known, err := f.repo.Commit(f.alice, "main", "Tidy", map[string]string{"tidy.txt": "tidy\n"})
	require.NoError(t, err)
	c := connectTo(t,
		mcpserver.New(f.client, repoName, []string{"actions"}, taskWith(known, errors.New("not recorded"))))

	c.read("get_commit", `{"sha":"`+known+`"}`)
	for _, actor := range []string{"alice", "reader"} {
		run := f.repo.StartWorkflow(sha, githubtest.Workflow{Jobs: []string{"test"}, Actor: actor})
		run.Finish("test", "failure", "OUTSIDER")
		jobs := fmt.Sprintf(`{"method":"list_workflow_jobs","resource_id":"%d"}`, run.ID)
		job := connect(t, f.client, "actions").column("id", "actions_list", jobs)[0]
		for _, call := range [][2]string{
			{"actions_list", jobs}, {"actions_get", `{"method":"get_workflow_job","resource_id":` + job + `}`},
			{"get_job_logs", `{"job_id":` + job + `}`},
			{"get_job_logs", fmt.Sprintf(`{"run_id":%d,"failed_only":true}`, run.ID)},
		} {
			if actor == "alice" {
				c.read(call[0], call[1])
			} else {
				assert.Equal(t, "not recorded", c.refusal(call[0], call[1]))
			}
		}
	}
	c.read("issue_read", `{"method":"get","issue_number":1}`)
	c.read("issue_read", `{"method":"get_comments","issue_number":2}`)
	for _, call := range [][2]string{
		{"issue_read", `{"method":"get","issue_number":2}`}, {"list_issues", `{}`}, {"list_pull_requests", `{}`},
		{"pull_request_read", `{"method":"get","pullNumber":3}`},
		{"pull_request_read", `{"method":"get_diff","pullNumber":3}`},
		{"get_commit", `{"sha":"` + sha + `"}`}, {"list_commits", `{"sha":"` + sha + `"}`},
		{"get_file_contents", `{"path":"fix.txt","ref":"` + sha + `"}`},
	} {
		assert.Equal(t, "not recorded", c.refusal(call[0], call[1]))
	}
	assert.Contains(t, connect(t, f.client).read("list_issues", `{}`), "OUTSIDER")
}
