package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web"
)

func TestADoubleClickGivesOneTask(t *testing.T) {
	s := newSite(t)
	submit := func(key string) string {
		return s.post("/tasks/new",
			url.Values{"repository": {repoName}, "prompt": {"Fix the cart"}, "once": {key}}).header.Get("Location")
	}
	first := submit("one")
	assert.Contains(t, s.page(first), "Not read yet")
	assert.Equal(t, first, submit("one"))
	assert.NotEqual(t, first, submit("two"))
}

func TestRefusedFormsKeepAllButSecrets(t *testing.T) {
	s := newSite(t)
	long := strings.Repeat("word ", attachment.MaxBytes/5+1)
	for path, c := range map[string]struct {
		form  url.Values
		field string
		kept  []string
	}{
		"/tasks/new": {
			url.Values{
				"repository": {repoName}, "prompt": {long}, "base_ref": {"release"}, "create_pull_request": {"on"},
				"custom_agent": {"docs"},
			},
			"task-prompt", []string{long, `value="release"`, `-help" checked>`, `value="docs" checked>`},
		},
		"/tasks/" + s.submit("Fix the cart").ID + "/messages": {
			url.Values{"prompt": {long}}, "message-prompt", []string{long},
		},
		"/setup/repository": {
			url.Values{
				"name": {"shop"}, "git_url": {"https://me:hunter2@git.example/shop"}, "git_token": {"hunter2"},
				"deploy_key": {"hunter2"},
				"check_name": {"unit"}, "check_run": {"make unit"},
			},
			"repository-name", []string{`value="https://git.example/shop"`, `value="unit"`, "make unit"},
		},
		"/settings/github": {
			url.Values{"url": {"ftp://ghe.example"}, "token": {"hunter2"}, "webhook_secret": {"hunter2"}}, "github-url",
			[]string{"ftp://ghe.example"},
		},
		"/settings/model": {
			url.Values{"provider": {model.OpenAIResponses}, "api_key": {"hunter2"}, "context_window": {"128"}},
			"model-context_window", []string{`value="128"`, "<option selected>openai-responses<"},
		},
		"/settings/profile": {url.Values{
			"name": {"Test Name"}, "email": {"nope"},
		}, "profile-email", []string{"Test Name"}},
		"/settings/repos/" + repoName: {
			url.Values{"max_attempts": {"many"}}, "repository-max_attempts", []string{`value="acme/shop"`},
		},
	} {
		got := s.post(path, c.form)
		assert.Equal(t, http.StatusUnprocessableEntity, got.status, path)
		assert.Contains(t, got.body, fmt.Sprintf(`aria-describedby="%s-help" aria-invalid="true"`, c.field), path)
		assert.NotContains(t, got.body, "hunter2", path)
		assert.NotContains(t, got.body, modelKey, path)
		for _, kept := range c.kept {
			assert.Contains(t, got.body, kept, path)
		}
	}
}

func TestSettingsFromTheEnvironmentAreFixedAndHidden(t *testing.T) {
	s := newBareSite(t, func(o *web.Options) {
		o.Services.Settings.Env.Model = &model.Config{Provider: model.OpenAI, Model: "local", APIKey: "hunter2"}
		o.Services.Settings.Env.GitHub = settings.GitHub{Token: "hunter2", WebhookSecret: "hunter2"}
	})
	s.signIn()
	assert.Equal(t, "/setup", s.do("GET", "/", "").header.Get("Location"), "there is no repository yet")
	page := s.page("/setup")
	assert.NotContains(t, page, "hunter2")
	assert.NotContains(t, page, "Remove local")
	assert.Equal(t, 4, strings.Count(page, " disabled"))
}

func TestRemovingAModel(t *testing.T) {
	s := newSite(t)
	assert.Contains(t, s.page("/tasks/new"), "Start task")
	s.post("/settings/remove-model", url.Values{"model": {"small"}})
	assert.Contains(t, s.page("/tasks/new"), "Finish setting up first")
}

func TestEditingAPlainGitRepository(t *testing.T) {
	s := newBareSite(t)
	s.signIn()
	hub, remote := standInRepository(t)
	address := remote.URL + ".git"
	token := hub.AddUser("bot").Token
	path := "/settings/repos/" + repoName
	save := func(path string, form url.Values) store.Repository {
		form.Set("git_url", address)
		got := s.post(path, form)
		require.Equal(t, http.StatusSeeOther, got.status, got.body)
		repo, err := s.Repositories.Repository(t.Context(), repoName)
		require.NoError(t, err)
		return repo
	}
	save("/setup/repository", url.Values{"name": {repoName}, "git_token": {token}})
	assert.NotContains(t, s.page(path), token)

	edited := save(path, url.Values{
		"enabled":      {"on"},
		"max_attempts": {"3"},
		"check_name":   {"unit", ""},
		"check_run":    {"cd a\r\nmake", ""},
	})
	checks := []task.Check{{Name: "unit", Run: "cd a\nmake"}}
	assert.Equal(t, task.Rules{MaxAttempts: 3, Checks: checks, Tools: task.AllTools()}, edited.Rules)
	assert.Equal(t, token, edited.Credential.Token)

	off := save(path, url.Values{"forget_credential": {"on"}})
	assert.False(t, off.Enabled)
	assert.Empty(t, off.Credential)
	assert.Empty(t, off.Rules.Checks)
}

func TestPermissionsAndLimitsAreEditedAsText(t *testing.T) {
	s := newSite(t)
	path := "/settings/repos/" + repoName
	form := url.Values{
		"enabled": {
			"on",
		},
		"permissions.deny": {"shell(rm)\r\n\r\nread(.env)\r\n"},
		"permissions.ask":  {"bash(git)"},
		"max_tokens":       {"5000000000"},
	}
	refused := s.post(path, form).body
	assert.Contains(t, refused, `aria-describedby="repository-permissions.ask-help" aria-invalid="true"`)
	assert.Contains(t, refused, "bash(git)</textarea>")

	form.Set("permissions.ask", "")
	require.Equal(t, http.StatusSeeOther, s.post(path, form).status)
	repo, err := s.Repositories.Repository(t.Context(), repoName)
	require.NoError(t, err)
	assert.Equal(t, task.Permissions{Deny: []string{"shell(rm)", "read(.env)"}}, repo.Rules.Permissions)
	assert.Equal(t, task.Limits{Tokens: 5e9}, repo.Rules.Limits)
	assert.Regexp(t, `(?s)shell\(rm\)\nread\(.env\)</textarea>.*value="5000000000"`, s.page(path))

	form.Set("max_turns", "many")
	assert.Contains(t, s.post(path, form).body, "The number of turns must be")
}

func TestAModelOfEveryProviderIsSavedWithItsContextWindow(t *testing.T) {
	s := newSite(t)
	scripted, err := modeltest.Start(modeltest.Options{})
	require.NoError(t, err)
	t.Cleanup(scripted.Close)
	for _, provider := range model.Providers {
		assert.Contains(t, s.page("/settings"), "<option>"+provider+"</option>")
		s.post("/settings/model", url.Values{
			"name": {"by-" + provider}, "provider": {provider}, "model": {modeltest.Model}, "base_url": {scripted.URL},
			"api_key": {modeltest.APIKey}, "context_window": {"32000"},
		})
		assert.Contains(t, s.page("/settings"),
			provider+" · "+modeltest.Model+" · "+scripted.URL+" · reads 32,000 tokens")
	}
}

func TestALongLaneIsPaged(t *testing.T) {
	s := newSite(t)
	for range 53 {
		s.submit("Fix the cart")
	}
	assert.Contains(t, s.page("/"), "Show all 53")
	for path, rows := range map[string]int{
		"/": 8, "/?lane=running": 50, "/?lane=running&page=2": 3, "/?lane=running&page=9": 3, "/?lane=review": 0,
	} {
		assert.Equal(t, rows, strings.Count(s.page(path), `class="row"`), path)
	}
	for path, status := range map[string]int{
		"/?lane=none": 404, "/?page=-1": 400, "/?lane=%00": 400, "/tasks/new?from=%ff": 400, "/live?lane=none": 404,
	} {
		got := s.do("GET", path, "")
		assert.Equal(t, status, got.status, path)
		assert.Contains(t, got.header.Get("Content-Type"), "text/html", path)
	}
}
