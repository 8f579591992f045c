package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
)

type refusal struct {
	Message string
	Errors  []struct{ Field string }
}

type object = map[string]any

func TestSubmitAnswersWithTheTask(t *testing.T) {
	s := newSite(t)
	assert.JSONEq(t, `{"tasks": [], "total_active_count": 0, "total_archived_count": 0}`,
		s.api("GET", submitPath, "").body)

	got := s.api("POST", submitPath, `{"prompt": "Fix the cart", "model": "small", "base_ref": null}`)
	require.Equal(t, http.StatusCreated, got.status, got.body)
	created := decode[object](t, got.body)
	id := created["id"].(string)
	assert.Subset(t, created, object{
		"name":         "Fix the cart",
		"state":        "queued",
		"phase":        "queued",
		"base_ref":     "main",
		"html_url":     s.url + "/tasks/" + id,
		"repository":   object{"id": 1.0, "name": repoName},
		"artifacts":    []any{},
		"pull_request": nil,
		"escalation":   nil,
		"custom_agent": nil,
		"question":     nil,
		"held_push":    nil,
		"conflicted":   false,
		"plan":         nil,
		"warnings":     []any{},
		"evidence": object{
			"verified":  false,
			"reason":    "There is no commit to check.",
			"checks":    []any{},
			"new_tests": nil,
			"flags":     []any{},
			"pending":   false,
			"findings":  []any{},
			"tools":     []any{},
		},
	})
	assert.Subset(t, created["sessions"].([]any)[0], object{"prompt": "Fix the cart", "model": "small"})
	assert.JSONEq(t, got.body, s.api("GET", "/api/agents/tasks/"+id, "").body)
	assert.JSONEq(t, got.body, s.api("GET", submitPath+"/"+id, "").body)
	assert.Equal(t, http.StatusNotFound, s.api("GET", "/api/agents/repos/acme/other/tasks/"+id, "").status)
}

func TestBadInputNamesItsCause(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		route, body  string
		status       int
		cause, field string
	}{
		{"POST " + submitPath, `{"prompt": " "}`, 422, "empty", "prompt"},
		{"POST " + submitPath, `{}`, 422, "prompt", ""},
		{"POST " + submitPath, `{"prompt": 1}`, 422, "expected string", "prompt"},
		{"POST " + submitPath, `{"prompt": "` + strings.Repeat("é", 6<<20) + `"}`, 422, "larger than 10 MB", "prompt"},
		{"POST " + submitPath, `{"prompt": "x", "head_ref": "a..b"}`, 422, "not a valid branch name", "head_ref"},
		{
			"POST " + submitPath, `{"prompt": "x", "custom_agent": "` + strings.Repeat("a", 201) + `"}`, 422,
			"at most 200", "custom_agent",
		},
		{"POST " + submitPath, `{"prompt": "x", "base_ref": "--force"}`, 422, "not a valid branch", "base_ref"},
		{"POST " + submitPath, `{"prompt": "x", "model": "large"}`, 422, "small", "model"},
		{"POST " + submitPath, `{"prompt": "x", "base": "main"}`, 422, "unexpected property", "base"},
		{"POST " + submitPath, `{"prompt"`, 400, "JSON", ""},
		{"POST " + submitPath, ``, 400, "body", ""},
		{"POST /api/agents/repos/acme/none/tasks", `{"prompt": "x"}`, 404, "acme/none", ""},
		{"POST /api/repos", `{"name": "shop", "git_token": "hunter2"}`, 422, "owner/repo", "name"},
		{"POST /api/repos", `{"git_token": ["hunter2"]}`, 422, "expected string", ""},
		{"PATCH /api/repos/acme/shop", `{"max_attempts": 0}`, 422, "from 1 to", "max_attempts"},
		{"PATCH /api/repos/acme/shop", `{"max_tokens": -1}`, 422, "from 0 to", "max_tokens"},
		{
			"PATCH /api/repos/acme/shop", `{"permissions": {"deny": ["bash(rm)"]}}`, 422, "write shell",
			"permissions.deny",
		},
		{"GET /api/repos/acme/none/agents", "", 404, "acme/none", ""},
		{"PATCH /api/repos/acme/shop", `{"name": "acme/store"}`, 422, "cannot be changed", "name"},
		{"GET /api/agents/tasks?state=queued,done", "", 422, "state", ""},
		{"GET /api/agents/tasks?page=0", "", 422, "page", "page"},
		{"GET /api/agents/tasks?since=yesterday", "", 422, "since", "since"},
		{"GET /api/agents/tasks?state=%00", "", 400, "NUL", ""},
		{"GET /api/agents/tasks/%ff", "", 400, "UTF-8", ""},
		{"GET /api/agents/tasks/none/events", "", 404, `"none"`, ""},
		{"GET /api/agents/tasks/none/diff", "", 404, `"none"`, ""},
		{"POST /api/agents/tasks/none/stop", "", 404, "ot found", ""},
		{"DELETE /api/repos", "", 405, "method", ""},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		got := s.api(method, path, c.body)
		name := fmt.Sprintf("%s %.60s", c.route, c.body)
		assert.Equal(t, c.status, got.status, name)
		assert.NotContains(t, got.body, "hunter2", name)
		refused := decode[refusal](t, got.body)
		assert.Contains(t, refused.Message, c.cause, name)
		if c.field != "" && assert.NotEmpty(t, refused.Errors, name) {
			assert.Equal(t, c.field, refused.Errors[0].Field, name)
		}
	}
	stored, err := s.Store.CountTasks(t.Context(), store.TaskFilter{})
	require.NoError(t, err)
	assert.Zero(t, stored)
}

func TestAnOversizedBodyIsRefusedWhetherOrNotItsLengthIsDeclared(t *testing.T) {
	s := newSite(t)
	for _, path := range []string{"/api/repos", "/login"} {
		for _, declared := range []int64{5 << 20, -1} {
			request := s.request("POST", path, strings.Repeat("x", 5<<20), "Authorization", "Bearer "+adminToken)
			request.ContentLength = declared
			got := httptest.NewRecorder()
			s.handler.ServeHTTP(got, request)
			assert.Equal(t, http.StatusRequestEntityTooLarge, got.Code)
			assert.Contains(t, got.Body.String(), "larger than 4 MB")
		}
	}
}

func TestListingPagesAndFilters(t *testing.T) {
	s := newSite(t)
	var ids []string
	for range 5 {
		ids = append(ids, s.submit("Fix the cart").ID)
	}
	s.api("POST", "/api/agents/tasks/"+ids[0]+"/stop", "")
	list := func(path string) (found []string, next string) {
		got := s.api("GET", path, "")
		require.Equal(t, http.StatusOK, got.status, got.body)
		for _, listed := range decode[struct{ Tasks []struct{ ID string } }](t, got.body).Tasks {
			found = append(found, listed.ID)
		}
		if match := regexp.MustCompile(`<([^>]+)>; rel="next"`).
			FindStringSubmatch(got.header.Get("Link")); match != nil {
			next = strings.TrimPrefix(match[1], s.url)
		}
		return found, next
	}

	var pages [][]string
	var all []string
	for path := submitPath + "?per_page=2&sort=created_at&direction=asc"; path != ""; {
		found, next := list(path)
		pages = append(pages, found)
		all = append(all, found...)
		path = next
	}
	assert.Len(t, pages, 3)
	assert.ElementsMatch(t, ids, all)

	for query, wanted := range map[string][]string{
		"state=cancelled,failed": ids[:1], "creator_id=-1&per_page=500": ids, "creator_id=1": nil,
		"is_archived=true": nil, "since=2000-01-01T00:00:00Z": ids, "since=2999-01-01T00:00:00Z": nil,
	} {
		found, _ := list("/api/agents/tasks?" + query)
		assert.ElementsMatch(t, wanted, found, query)
	}
}

func TestVerbsMoveATask(t *testing.T) {
	s := newSite(t)
	path := "/api/agents/tasks/" + s.submit("Fix the cart").ID
	for _, step := range [][2]string{
		{"pull-request", "queued"}, {"stop", "stopped"}, {"retry", "queued"}, {"stop", "stopped"},
		{"messages", "queued"}, {"stop", "stopped"}, {"close", "closed"},
	} {
		got := s.api("POST", path+"/"+step[0], `{"prompt": "Go on"}`)
		assert.Equal(t, step[1], decode[object](t, got.body)["phase"], step[0])
	}
	late := s.api("POST", path+"/stop", "")
	assert.Equal(t, http.StatusConflict, late.status)
	assert.Contains(t, late.body, "cannot be stopped")
}

func TestAnEscalatedTaskHasItsReportAndDiff(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	path := "/api/agents/tasks/" + w.ID
	assert.Empty(t, s.page(path+"/diff"))
	w.change(store.Diff{Patch: []byte(addedFile("a.txt", "one")), Truncated: true})
	w.failCheck("make test", "1 failed")

	got := decode[object](t, s.api("GET", path, "").body)
	assert.Subset(t, got, object{"state": "failed", "phase": "needs_human", "attempts": 1.0, "head_sha": "c0ffee"})
	assert.Subset(t, got["escalation"], object{
		"kind": "checks_failed", "reason": "The check “make test” still fails after 1 attempt.", "issue_number": nil,
		"evidence": []any{object{"title": "make test: exit code 1", "text": "$ make test\n1 failed"}},
	})
	diff := s.api("GET", path+"/diff", "")
	assert.Equal(t, addedFile("a.txt", "one"), diff.body)
	assert.Equal(t, "true", diff.header.Get("X-Diff-Truncated"))
}

func standInRepository(t *testing.T) (*githubtest.Server, *githubtest.Repo) {
	hub, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(hub.Close)
	repo, err := hub.AddRepo(githubtest.RepoConfig{
		Name: repoName, DefaultBranch: "trunk", Files: map[string]string{
			".github/agents/docs.agent.md": "---\nname: Docs <b>writer</b>\ndescription: " +
				"Keeps the manual true\ntools: [read]\nmodel: small\n---\nWrite.\n",
			".github/agents/helper.agent.md": "---\ndescription: Only for other agents\ntools: []\nuser-invocable: " +
				"false\n---\nHelp.\n",
			".github/agents/broken.agent.md": "---\ndescription: Has a typo\ntool: [read]\n---\nFail.\n",
		},
		Access: map[string]githubtest.Permission{"bot": githubtest.Write},
	})
	require.NoError(t, err)
	return hub, repo
}

func TestAnAgentForOtherAgentsCannotBeChosen(t *testing.T) {
	s := newBareSite(t)
	hub, repo := standInRepository(t)
	added := fmt.Sprintf(
		`{"name": %q, "git_url": %q, "git_token": %q}`,
		repoName,
		repo.URL+".git",
		hub.AddUser("bot").Token,
	)
	require.Equal(t, http.StatusCreated, s.api("POST", "/api/repos", added).status)
	for _, field := range []string{"custom_agent", "agent"} {
		assert.Contains(t, s.refused("POST", submitPath, `{"prompt": "x", "`+field+`": "HELPER"}`), "user-invocable")
	}
	assert.Equal(t, http.StatusCreated, s.api("POST", submitPath, `{"prompt": "x", "custom_agent": "docs"}`).status)
}

func TestARuleThatTheDefaultEngineCannotObeyIsRefused(t *testing.T) {
	s := newSite(t)
	const repo = "/api/repos/" + repoName
	s.api("POST", "/api/engines", `{"name": "vendor", "kind": "acp", "command": ["vendor"]}`)
	require.Equal(t, http.StatusOK, s.api("PATCH", repo, `{"engine": "vendor"}`).status)
	for _, list := range []string{"deny", "ask"} {
		assert.Contains(t, s.refused("PATCH", repo, `{"permissions": {"`+list+`": ["shell(rm)"]}}`), "default engine")
	}
	assert.Equal(t, http.StatusOK, s.api("PATCH", repo, `{"permissions": {"allow": ["write"]}}`).status)
	assert.Equal(t, http.StatusOK, s.api("PATCH", repo, `{"engine": "", "permissions": {"deny": ["write"]}}`).status)
}

func TestRepositorySettingsKeepWhatIsLeftOutAndHideTheToken(t *testing.T) {
	s := newBareSite(t)
	hub, repo := standInRepository(t)
	assert.JSONEq(t, `{"repositories": []}`, s.api("GET", "/api/repos", "").body)

	address := repo.URL + ".git"
	token := hub.AddUser("bot").Token
	got := s.api("POST", "/api/repos", fmt.Sprintf(
		`{"name": %q, "git_url": %q, "git_token": %q, "checks": [{"run": "make"}]}`, repoName, address, token,
	))
	require.Equal(t, http.StatusCreated, got.status, got.body)
	s.api("PATCH", "/api/repos/"+repoName,
		`{"permissions": {"deny": ["shell(rm:*)"], "ask": ["url"]}, "max_turns": 40, "max_tokens": 9}`)
	s.api("PATCH", "/api/repos/"+repoName,
		`{"max_attempts": 3, "enabled": false, "permissions": {"ask": ["write"]}, "max_tokens": 0}`)
	assert.JSONEq(t, fmt.Sprintf(`{"id": 1, "name": %q, "enabled": false,
		"enabled_reason": "The agent is disabled by the repository's policy.",
		"mcp_configuration": null, "github_toolsets": [], "ignored_checks": [],
		"is_firewall_enabled": true, "is_firewall_recommended_allowlist_enabled": true, "custom_allowlist": [],
		"git_url": %q, "default_branch": "trunk",
		"trigger_label": "handoff", "trigger_mentions": ["/handoff", "@copilot"],
		"checks": [{"name": "make", "run": "make"}],
		"max_attempts": 3, "max_turns": 40, "max_minutes": 0, "max_tokens": 0,
		"push_approval": "risky", "role": "admin",
		"enabled_tools": {"secret_scanning": true, "dependency_vulnerability_checks": true, "codeql": true,
			"copilot_code_review": true},
		"plan_first": false, "review_model": "",
		"model": "", "effort": "", "custom_agent": "", "engine": "",
		"branch_prefix": "copilot/", "sign_off": false, "require_second_reviewer": true,
		"permissions": {"allow": [], "deny": ["shell(rm:*)"], "ask": ["write"]}}`, repoName, address),
		s.api("GET", "/api/repos/"+repoName, "").body)

	cleared := decode[object](t, s.api("PATCH", "/api/repos/"+repoName, `{"checks": [], "enabled": true}`).body)
	assert.Subset(t, cleared, object{"checks": []any{}, "enabled": true}, "switching on tests the stored token")
}
