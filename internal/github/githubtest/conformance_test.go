package githubtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	sdkmcp "github.com/modelcontextprotocol/go-sdk/mcp"
	validator "github.com/pb33f/libopenapi-validator"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/dependency/lockfile"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/mcpserver"
)

// inspector is a proxy in front of the stand-in. It validates every request and response against GitHub's OpenAPI
// description.
type inspector struct {
	t      *testing.T
	server *Server
	spec   validator.Validator

	mu        sync.Mutex
	succeeded map[string]bool
}

func (in *inspector) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	in.mu.Lock()
	defer in.mu.Unlock()
	body := must(io.ReadAll(req.Body))
	fresh := func() *http.Request {
		clone := req.Clone(req.Context())
		clone.Body = io.NopCloser(bytes.NewReader(body))
		return clone
	}
	req.Header.Del("If-None-Match") // The description omits 304 for most of the paths that can return it.
	held := httptest.NewRecorder()
	in.server.dispatch(held, fresh())
	described := fresh()
	if repo, _, isFile := strings.Cut(req.URL.Path, "/contents/"); isFile {
		// OpenAPI cannot describe a path value that contains slashes.
		described.URL.Path = repo + "/contents/path"
		described.URL.RawPath = ""
	}
	if strings.HasPrefix(req.URL.Path, apiPrefix) {
		assert.Empty(in.t, in.violations(described, held), "%s %s answered %d", req.Method, req.URL, held.Code)
	}
	if r, found := findRoute(req); found && held.Code < http.StatusBadRequest {
		in.succeeded[r.method+" "+r.path] = true
	}
	replay(w, held)
}

func (in *inspector) violations(req *http.Request, held *httptest.ResponseRecorder) (found []string) {
	resp := held.Result()
	defer resp.Body.Close()
	_, inRequest := in.spec.ValidateHttpRequestSync(req)
	_, inResponse := in.spec.ValidateHttpResponse(req, resp)
	for _, failure := range append(inRequest, inResponse...) {
		found = append(found, failure.Message+": "+failure.Reason)
		for _, detail := range failure.SchemaValidationErrors {
			found = append(found, detail.FieldPath+": "+detail.Reason)
		}
	}
	return found
}

func TestTrafficConformsToGitHubsDescription(t *testing.T) {
	server, repo := start(t, RepoConfig{})
	in := &inspector{t: t, server: server, spec: loadValidator(t), succeeded: map[string]bool{}}
	front := httptest.NewServer(in)
	defer front.Close()
	as := func(login string) *github.Client {
		return must(github.New(github.Config{WebURL: front.URL, Token: server.AddUser(login).Token}))
	}
	person := func(want int, method, path, body string) {
		req := must(http.NewRequest(method, front.URL+apiPrefix+"/repos/"+repo.Name+path, strings.NewReader(body)))
		req.Header.Set("Authorization", "token "+server.AddUser("acme").Token)
		req.Header.Set("Content-Type", "application/json")
		resp, err := front.Client().Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, want, resp.StatusCode, "%s %s", method, path)
	}
	sha := must(
		repo.Commit(server.AddUser("writer"), "copilot/topic", "Fix it", map[string]string{"fix.txt": "fixed\n"}),
	)

	person(201, "POST", "/issues", `{"title":"Broken","labels":["bug"],"assignees":["writer"]}`)
	person(200, "DELETE", "/issues/1/assignees", `{"assignees":["writer"]}`)
	person(201, "POST", "/statuses/"+sha, `{"state":"failure","context":"ci","target_url":"https://ci.example/1"}`)
	driveIssues(t, as("writer"), repo)
	drivePulls(t, as("writer"), repo)
	driveThreads(t, as("writer"), repo, sha)
	driveChecks(t, repo, sha, as("writer"), as("acme"))
	driveTools(t, as("writer"), repo, sha)
	driveApp(t, front.URL, repo, sha)
	matrix := repo.StartWorkflow(sha, Workflow{Jobs: []string{"a", "b"}, Later: []string{"c"}, FailFast: true})
	matrix.Finish("a", "failure", "FAIL")
	person(201, "POST", fmt.Sprintf("/actions/jobs/%d/rerun", matrix.jobs()[0].job), `{}`)
	matrix.Finish("a", "success", "")
	person(201, "POST", fmt.Sprintf("/actions/runs/%d/rerun", matrix.ID), `{}`)
	driveAdvisories(t, server, as("writer"))
	app := server.AddApp(AppConfig{Slug: "lister"})
	app.Install(repo)
	asUser := github.Config{Token: server.AddUser("writer").Token}
	asApp := github.Config{App: &github.App{ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey}}
	for _, self := range []github.Config{asUser, asApp} {
		self.WebURL = front.URL
		assert.Equal(t, repo.ID(), must(must(github.New(self)).ReachableRepositories(t.Context()))[0].ID)
	}
	tree := must(repo.bare.run("rev-parse", "main^{tree}"))
	person(201, "POST", "/git/blobs", `{"content":"AA==","encoding":"base64"}`)
	person(201, "POST", "/git/trees",
		`{"base_tree":"`+tree+`","tree":[{"path":"a","mode":"100644","type":"blob","content":"a"}]}`)
	person(201, "POST", "/git/commits", `{"message":"Add","tree":"`+tree+`","parents":["`+sha+`"]}`)
	person(200, "POST", "/issues/1/labels", `{"labels":["urgent"]}`)
	person(200, "DELETE", "/issues/1/labels/urgent", "")
	person(200, "GET", "/issues/1/events", "")
	person(200, "GET", "/issues/1/reactions", "")
	person(422, "POST", "/pulls", `{"title":"Again","head":"copilot/topic","base":"main"}`)
	person(422, "POST", "/labels", `{"name":"bug"}`)
	person(404, "GET", "/issues/99", "")
	person(405, "PUT", "/pulls/3/merge", `{}`)
	require.NoError(t, repo.MarkReady(server.AddUser("acme"), 3))
	person(200, "POST", "/pulls/3/reviews", `{"event":"APPROVE","commit_id":"`+sha+`"}`)
	reviews := must(as("acme").Reviews(t.Context(), repo.Name, 3))
	person(200, "PUT", fmt.Sprintf("/pulls/3/reviews/%d/dismissals", reviews[len(reviews)-1].ID), `{"message":"No"}`)
	for _, body := range []github.Body{
		github.CommentBody(must(as("acme").IssueComments(t.Context(), repo.Name, 1))[0].ID),
		github.ReviewBody(3, reviews[0].ID),
		github.ReviewCommentBody(must(as("acme").ReviewComments(t.Context(), repo.Name, 3))[0].ID),
	} {
		must(as("acme").Rendered(t.Context(), repo.Name, body))
	}
	person(409, "PUT", "/pulls/3/merge", `{"sha":"`+strings.Repeat("0", 40)+`"}`)
	person(200, "PUT", "/pulls/3/merge", `{"sha":"`+sha+`","merge_method":"rebase"}`)
	person(405, "PUT", "/pulls/3/merge", `{}`)
	person(200, "GET", "/pulls?state=all", "")
	person(200, "GET", "/issues?state=all", "")
	person(201, "POST", "/rulesets", `{"name":"Rules","enforcement":"active",
		"conditions":{"ref_name":{"include":["refs/heads/next"]}},"rules":[{"type":"pull_request"}]}`)
	rulesets := repo.Rulesets()
	person(204, "DELETE", fmt.Sprint("/rulesets/", rulesets[len(rulesets)-1].id), "")
	person(200, "PATCH", "", `{"name":"renamed"}`)

	for _, r := range routes {
		assert.True(t, in.succeeded[r.method+" "+r.path], "nothing exercised %s %s", r.method, r.path)
	}

	// Make sure that the validator can fail, for both a request and a response.
	wrong := httptest.NewRecorder()
	created(object{"id": "text"}).write(wrong)
	req := httptest.NewRequest(http.MethodPost, apiPrefix+"/repos/a/b/issues/1/reactions",
		strings.NewReader(`{"content":"wink"}`))
	req.Header.Set("Content-Type", "application/json")
	assert.Regexp(t, `(?s)\$\.content.*\$\.id`, strings.Join(in.violations(req, wrong), "\n"))
}

func driveIssues(t *testing.T, client *github.Client, repo *Repo) {
	ctx := t.Context()
	name := repo.Name
	must(client.Repository(ctx, name))
	must(client.CanWrite(ctx, name, "reader"))
	must(client.Issue(ctx, name, 1))
	_, err := client.IssueEvents(ctx, name, 1)
	require.NoError(t, errors.Join(err, client.EnsureEyes(ctx, name, 1), client.EnsureEyes(ctx, name, 1)))

	require.NoError(t, client.EnsureComment(ctx, name, 1, "key", "first"))
	require.NoError(t, repo.Comment(repo.server.AddUser("writer"), 1, repo.Issue(1).Comments[0].Body))
	require.NoError(t, client.EnsureComment(ctx, name, 1, "key", "second"))

	draft := github.IssueDraft{
		Key:      "key",
		Title:    "Help",
		Body:     "Report",
		Label:    "needs-human",
		Assignee: "reader",
		Since:    now(),
	}
	require.NoError(t, client.CloseIssue(ctx, name, must(client.EnsureIssue(ctx, name, draft)).Number))
	must(client.EnsureIssue(ctx, name, draft))
	draft.Key = "untitled"
	draft.Title = ""
	_, err = client.EnsureIssue(ctx, name, draft)
	require.ErrorContains(t, err, "title is missing_field")
}

func drivePulls(t *testing.T, client *github.Client, repo *Repo) {
	for _, body := range []string{"first", "second"} {
		draft := github.PullRequestDraft{Head: "copilot/topic", Base: "main", Title: "Fix it", Body: body}
		must(client.PullRequest(t.Context(), repo.Name,
			must(client.EnsurePullRequest(t.Context(), repo.Name, draft)).Number))
	}
}

func driveThreads(t *testing.T, client *github.Client, repo *Repo, sha string) {
	post := func(comment github.NewReviewComment) (int64, error) {
		return client.PostReviewComment(t.Context(), repo.Name, 3, comment)
	}
	first := must(post(github.NewReviewComment{Key: "a", Body: "Why?", Commit: sha, Path: "fix.txt", Line: 1}))
	must(post(github.NewReviewComment{Key: "b", Body: "Because.", ReplyTo: first}))
	must(post(github.NewReviewComment{Key: "c", Body: "Rename it.", Commit: sha, Path: "fix.txt"}))
	_, err := post(github.NewReviewComment{Key: "d", Body: "No", Commit: sha, Path: "fix.txt", StartLine: 1, Line: 9})
	assert.True(t, github.IsOutsideDiff(err), err)
}

func driveTools(t *testing.T, client *github.Client, repo *Repo, sha string) {
	writer := repo.server.AddUser("writer")
	require.NoError(t, errors.Join(repo.Tag("v1", "main"), repo.AddSubIssue(1, repo, 2), repo.AddReview(writer, 3,
		Review{
			State:    "COMMENTED",
			Body:     "Close",
			Comments: []LineComment{{Path: "fix.txt", Line: 1, Body: "Why?"}},
		})))
	repo.AddCodeAlert(
		CodeAlert{Rule: "go/sql-injection", Severity: "error", Path: "db.go", Line: 3, Message: "Tainted"},
	)
	repo.AddSecretAlert(SecretAlert{Type: "password", Secret: "hunter2"})
	run := repo.AddCheckRun(sha,
		CheckRun{Name: "build", Conclusion: "failure", Log: "FAIL", Artifacts: []string{"report"}})

	near, far := sdkmcp.NewInMemoryTransports()
	tools := mcpserver.New(client, repo.Name, mcpserver.OptionalToolsets, mcpserver.Task{
		HasCommit:  func(context.Context, string) bool { return true },
		OnOutsider: func(context.Context) error { return nil },
	})
	defer must(tools.Connect(t.Context(), far, nil)).Close()
	session := must(sdkmcp.NewClient(&sdkmcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil))
	defer session.Close()
	call := func(tools string, arguments object) {
		for tool := range strings.FieldsSeq(tools) {
			name, method, _ := strings.Cut(tool, ".")
			arguments["method"] = method
			answer := must(session.CallTool(t.Context(), &sdkmcp.CallToolParams{Name: name, Arguments: arguments}))
			assert.False(t, answer.IsError, "%s: %s", tool, answer.Content[0].(*sdkmcp.TextContent).Text)
		}
	}
	call(
		`get_file_contents list_commits list_branches list_tags list_issues list_pull_requests
		list_code_scanning_alerts list_secret_scanning_alerts
		actions_list.list_workflows actions_list.list_workflow_runs`,
		object{},
	)
	call("get_file_contents get_commit list_commits", object{"path": "fix.txt", "sha": sha})
	call("list_issues", object{"state": "OPEN", "orderBy": "UPDATED_AT", "direction": "ASC", "labels": []string{"bug"}})
	call("search_code search_issues search_pull_requests", object{"query": "e"})
	call("search_pull_requests", object{"query": "fix"})
	call("issue_read.get issue_read.get_comments issue_read.get_labels issue_read.get_sub_issues",
		object{"issue_number": 1})
	call("issue_read.get_parent", object{"issue_number": 2})
	for method := range strings.FieldsSeq(
		"get get_diff get_status get_files get_commits get_review_comments get_reviews get_comments get_check_runs",
	) {
		call("pull_request_read."+method, object{"pullNumber": 3})
	}
	call("actions_get.get_workflow actions_list.list_workflow_runs", object{"resource_id": "ci.yml"})
	call("actions_get.get_workflow_run actions_list.list_workflow_jobs actions_list.list_workflow_run_artifacts",
		object{"resource_id": run})
	call("actions_get.get_workflow_job", object{"resource_id": repo.runs[len(repo.runs)-1].job})
	call("get_job_logs", object{"run_id": run, "failed_only": true})
	call("get_code_scanning_alert get_secret_scanning_alert", object{"alertNumber": 1})
}

func driveChecks(t *testing.T, repo *Repo, sha string, clients ...*github.Client) {
	repo.AddWorkflow(".github/workflows/ci.yml", "active")
	repo.Protect("main", Protection{RequiredChecks: []RequiredCheck{{Name: "ci"}, {Name: "lint", AppID: 7}}})
	repo.AddRuleset(Ruleset{
		Branches: "main", RequiredChecks: []RequiredCheck{{Name: "test", AppID: ActionsApp}, {Name: "slow"}},
		RestrictCreation: true, RequirePullRequest: true, RestrictedPaths: []string{"*.pem"},
		OtherRules: []string{"code_scanning", "copilot_code_review"},
	})
	repo.AddCheckRun(sha, CheckRun{Name: "slow"})
	repo.AddCheckRun(sha, CheckRun{Name: "test", Conclusion: "failure", Log: "FAIL"})
	repo.AddCheckRun(sha,
		CheckRun{Name: "lint", Conclusion: "failure", AppID: 7, Annotations: []Annotation{{"a.go", 1, "unused"}}})
	for _, client := range clients {
		require.True(t, must(client.ExpectsChecks(t.Context(), repo.Name, sha, nil, true)))
		for _, check := range must(client.Checks(t.Context(), repo.Name, "main", sha)).Checks {
			if check.State == github.CheckFailed {
				must(client.CheckLog(t.Context(), repo.Name, check))
			}
		}
	}
}

func driveApp(t *testing.T, webURL string, repo *Repo, sha string) {
	ctx := t.Context()
	name := repo.Name
	server := repo.server
	setup := must(github.New(github.Config{WebURL: webURL}))
	back := must(server.SubmitManifest(setup.ManifestForm("acme", "Handoff", "http://127.0.0.1", "state",
		github.ManifestOptions{})))
	app := must(setup.ConvertManifest(ctx, must(url.Parse(back)).Query().Get("code")))
	server.Apps()[0].Install(repo)
	client := must(github.New(github.Config{WebURL: webURL, App: &app, Token: server.AddUser("acme").Token}))

	repo.AddTeam("core", "acme")
	assert.Len(t, must(client.TeamMembers(ctx, repo.Name, "core")), 1)
	repo.SetCopilot(Copilot{MCPConfiguration: []byte(`{"mcpServers":{}}`)})
	must(client.Selves(ctx))
	reader := server.AddUser("reader")
	must(client.GrantedPermission(ctx, name, 0, github.User{ID: reader.ID, Login: reader.Login}))
	server.mu.Lock()
	signedIn := server.issueUserToken(authorization{app: server.apps[0], user: reader})
	server.mu.Unlock()
	assert.Len(t, must(client.GrantsOf(ctx, reader.ID, github.UserToken{Access: signedIn["access_token"].(string)})), 1)
	must(client.ReadToken(ctx, name))
	must(client.IsProtected(ctx, name, "copilot/topic"))
	must(client.WorkflowTokenWrites(ctx, name))
	must(client.UpdatedIssues(ctx, name, now().Add(-time.Hour)))
	forked := must(repo.OpenForkPullRequest(server.AddUser("reader"), NewPull{Head: "main", Title: "Mine"},
		map[string]string{"a": "a"}))
	for range 2 {
		must(client.PullRequest(ctx, name, forked))
	}
	onDiff := must(client.ReviewComments(ctx, name, 3))[0].ID
	checks := must(client.Checks(ctx, name, "copilot/topic", sha)).Checks
	_, _, err := client.CopilotSettings(ctx, name)
	require.NoError(t, errors.Join(err,
		repo.Reply(server.AddUser("reader"), 3, onDiff, "Because."),
		client.EnsureCommentEyes(ctx, name, onDiff, true),
		client.EnsureCommentEyes(ctx, name, repo.Issue(1).Comments[0].ID, false),
		client.RequestReviewers(ctx, name, 3, []string{"reader", "@acme/core"}),
		client.Rerun(ctx, name, checks[0])))
	must(client.Reviews(ctx, name, 3))
	must(client.ReviewComments(ctx, name, 3))
}

func driveAdvisories(t *testing.T, server *Server, client *github.Client) {
	affected := []AffectedPackage{{Ecosystem: "npm", Name: "@acme/pad", Versions: []string{"1.0.0"}}}
	server.AddAdvisories(
		Advisory{ID: "GHSA-2222-2222-2222", Type: "reviewed", Severity: "high", Affected: affected},
		Advisory{ID: "GHSA-3333-3333-3333", Type: "malware", Severity: "critical", Affected: affected})
	packages := []lockfile.Package{{Ecosystem: lockfile.NPM, Name: "@acme/pad", Version: "1.0.0"}}
	assert.Len(t, must(client.Advisories(t.Context(), "", packages)), 2)
}
