package web_test

import (
	"bufio"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

// accessLevel is the least that a route needs.
type accessLevel int

const (
	anyone accessLevel = iota
	readers
	writers
	repositoryAdmins
	instanceAdmins
)

// routesByPermission lists the private routes by the permission that each needs. It repeats the product's rules on
// purpose, so that a new route fails the test until someone decides who may use it.
var routesByPermission = map[accessLevel]string{
	anyone: `
		GET /next,
		GET /, GET /live, POST /bulk, POST /api/agents/tasks/bulk, GET /account, POST /account, POST /logout,
		GET /api/engines, GET /api/user, * /api/tokens, DELETE /api/tokens/:token,
		GET /api/repos, GET /api/models, GET /insights, GET /api/insights, GET /api/agents/tasks`,
	readers: `
		GET /tasks/new/agents, GET /tasks/:id, GET /tasks/:id/live, GET /tasks/:id/log, GET /tasks/:id/diff,
		GET /tasks/:id/files, GET /tasks/:id/files/part, GET /tasks/:id/files/live, GET {T}/review, GET {T}/comments,
		GET /tasks/:id/attachments/:attachment, GET {T}, GET {T}/events, GET {T}/diff,
		GET {T}/attachments/:attachment, GET /api/agents/repos/:owner/:repo/tasks,
		GET /api/agents/repos/:owner/:repo/tasks/:id, GET {R}, GET {R}/agents, GET /tasks/:id/record, GET {T}/record,
		GET /tasks/:id/commits, GET {T}/commits, GET {T}/threads,
		GET {S}/memory, GET {R}/memories,
		GET {R}/evals, GET {R}/evals/:name, GET {R}/eval-cases, GET {S}/evals, GET {S}/evals/progress,
		GET /tasks/:id/files/layout/:layout, GET /tasks/:id/files/lines, GET /tasks/:id/files/image,
		GET {T}/files,
		GET /tasks/new/branches, GET {R}/branches,
		GET /records/:owner/:repo/commits/:name, GET /records/:owner/:repo/pulls/:name,
		GET /api/agents/repos/:owner/:repo/commits/:name, GET /api/agents/repos/:owner/:repo/pulls/:name`,
	writers: `
		GET /tasks/new, POST /tasks/new, POST /api/agents/repos/:owner/:repo/tasks, POST /tasks/:id/messages,
		POST /tasks/:id/answer, POST /tasks/:id/approve-push, POST /tasks/:id/pull-request, POST /tasks/:id/retry,
		POST /tasks/:id/ready, POST /tasks/:id/approve, POST /tasks/:id/merge, POST /tasks/:id/close-pull-request,
		POST {T}/ready, POST {T}/approve, POST {T}/merge, POST {T}/close-pull-request, POST /tasks/:id/comments,
		POST /tasks/:id/send-comments, POST {T}/comments, DELETE {T}/comments/:comment, POST {T}/send-comments,
		POST /tasks/:id/threads/:thread, POST {T}/threads/:thread/replies, POST {T}/threads/:thread/resolve,
		POST {T}/threads/:thread/reopen,
		POST /tasks/:id/approve-plan, POST {T}/approve-plan, * /tasks/:id/rewind, POST /tasks/:id/revert,
		POST /tasks/:id/revert-merged, POST /tasks/:id/retry-outage, POST /tasks/:id/resolve-conflicts,
		POST /tasks/:id/reopen, POST {T}/reopen,
		POST /tasks/:id/stop, POST /tasks/:id/close, POST /tasks/:id/claim, POST /tasks/:id/release,
		POST /tasks/:id/reassign, GET /tasks/:id/assignees, POST {T}/claim, POST {T}/release, POST {T}/reassign,
		GET {T}/assignees, POST {T}/rewind, POST {T}/undo-rewind, POST {T}/revert, POST {T}/revert-merged,
		POST {T}/messages, POST {T}/answer, POST {T}/approve-push, POST {T}/pull-request, POST {T}/retry,
		POST {T}/retry-outage, POST {T}/resolve-conflicts, POST {T}/stop, POST {T}/close,
		POST {T}/request-changes, POST /tasks/:id/request-changes, POST {T}/withdraw-approval,
		POST /tasks/:id/withdraw-approval,
		POST /tasks/:id/files/viewed, PUT {T}/files/:version,
		POST /tasks/:id/edit-plan, POST {T}/edit-plan, POST /tasks/:id/withdraw-message, POST {T}/withdraw-message,
		POST {S}/memory, POST {R}/memories, * {R}/memories/:name, POST {R}/memories/:name/accept,
		POST {R}/memories/export,
		POST {R}/evals, POST {R}/evals/:name/start, POST {R}/evals/:name/stop, PATCH {R}/eval-cases/:name,
		POST {S}/evals,
		POST {T}/update-branch, POST /tasks/:id/update-branch`,
	repositoryAdmins: `
		POST {T}/dismiss-request, POST /tasks/:id/dismiss-request,
		* {S}, * {S}/policy, * {S}/firewall, * {S}/secrets, * {S}/mcp, * {S}/registry, * {S}/suggested-checks,
		GET {R}/suggested-checks, POST /tasks/:id/allow-and-resume, POST {T}/allow-and-resume, PATCH {R},
		GET {R}/mcp-servers, POST {R}/import-copilot-settings, * {R}/policy, * {S}/automations, * {R}/automations,
		* {R}/automations/:name, POST {R}/automations/:name/run, * {S}/environment, * {R}/environment,
		GET {S}/suggested-images, GET {R}/suggested-images, GET {S}/suggested-setup, GET {S}/baseline,
		GET {S}/warnings, POST {S}/evals/default,
		POST {R}/environment/write, POST {R}/environment/baseline,
		POST {R}/environment/test, * {S}/budgets, * {R}/budgets, GET {R}/secrets, * {R}/secrets/:name,
		GET {R}/variables, * {R}/variables/:name`,
	instanceAdmins: `
		GET /setup, POST /setup/model, POST /setup/remove-model, POST /setup/github, POST /setup/github-app,
		POST /setup/remove-github-app, POST /setup/repository, POST /setup/profile, GET /settings,
		POST /settings/model, POST /settings/remove-model, POST /settings/github, POST /settings/github-app,
		POST /settings/remove-github-app, POST /settings/repository, POST /settings/profile,
		POST /setup/image, POST /setup/logins, POST /setup/remove-logins, POST /settings/image, POST /settings/logins,
		POST /settings/remove-logins, * /api/images, * /api/images/logins/:registry,
		POST /setup/allowed-owners, POST /settings/allowed-owners, * /api/github/allowed-owners,
		GET /settings/github/app/callback, * /settings/policy, * /settings/firewall,
		* /settings/orgs/:owner/firewall, * /settings/orgs, * /settings/people, * /settings/catalogue,
		* /settings/orgs/:owner, * /settings/orgs/:owner/policy, * /settings/orgs/:owner/secrets,
		GET /api/webhooks/:name/deliveries, POST /api/webhooks/:name/deliveries/:delivery/redeliver,
		DELETE {R}, POST {S}/remove,
		* /settings/webhooks, * /api/webhooks, DELETE /api/webhooks/:name, POST /api/webhooks/:name/test,
		* /settings/sign-in, * /api/openid, * /api/openid/groups, * /api/people, * /api/people/:person,
		POST /api/restore/confirm,
		POST /api/people/:person/link, * /settings/engines, POST /api/engines, DELETE /api/engines/:name,
		GET /settings/workers, GET /api/workers, GET /metrics, * /settings/audit, GET /api/audit,
		GET /api/audit/export, POST /setup/edit-model, POST /setup/default-model, POST /settings/edit-model,
		POST /settings/default-model, POST /api/models, PATCH /api/models, DELETE /api/models, * /settings/budgets,
		* /api/budgets, POST /api/repos, * /api/policy, * /api/catalogue, * /api/catalogue/servers,
		* /api/orgs/:owner/policy, GET /api/orgs/:owner/secrets, * /api/orgs/:owner/secrets/:name,
		GET /api/orgs/:owner/variables, * /api/orgs/:owner/variables/:name, POST /tasks/:id/delete, DELETE {T}`,
}

func accessLevelOf(t *testing.T, route gin.RouteInfo) accessLevel {
	spell := strings.NewReplacer("{T}", "/api/agents/tasks/:id", "{R}", "/api/repos/:owner/:repo", "{S}",
		"/settings/repos/:owner/:repo")
	for who, list := range routesByPermission {
		for entry := range strings.SplitSeq(spell.Replace(list), ",") {
			entry = strings.TrimSpace(entry)
			if entry == route.Method+" "+route.Path || entry == "* "+route.Path {
				return who
			}
		}
	}
	t.Errorf("%s %s is new: add it to routesByPermission, under those whom it is for", route.Method, route.Path)
	return instanceAdmins
}

// visit requests a route for a repository and a task. It names them in the path, the query and the form alike.
func (s *site) visit(route gin.RouteInfo, repo, taskID string) reply {
	owner, name, _ := strings.Cut(repo, "/")
	path := strings.NewReplacer(":owner", owner, ":repo", name, ":id", taskID, ":attachment", "none", ":name", "NAME").
		Replace(route.Path)
	named := url.Values{"repository": {repo}, "from": {taskID}, "options_of": {taskID}}.Encode()
	response, err := s.client.Do(s.request(route.Method, path+"?"+named, named, "X-CSRF-Token", s.csrf))
	require.NoError(s.t, err)
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 1<<20)
	body := ""
	isStream := response.Header.Get("Content-Type") == "text/event-stream"
	for (!isStream || body == "") && lines.Scan() {
		if !strings.HasPrefix(lines.Text(), "id: ") {
			body += lines.Text()
		}
	}
	return reply{response.StatusCode, response.Header, body}
}

func (s *site) routesToWalk() gin.RoutesInfo {
	return slices.DeleteFunc(s.privateRoutes(), func(r gin.RouteInfo) bool { return r.Path == "/logout" })
}

func TestNoRouteLeaksARepository(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		m.addRepo("acme/hidden")
		_, err := m.Store.SaveRepository(t.Context(),
			store.Repository{Name: "acme/hidden-plain", GitURL: m.shop.Dir, Enabled: true, DefaultBranch: "main"})
		require.NoError(t, err)
		m.api("PUT", "/api/orgs/acme/variables/NAME",
			`{"value": "x", "selected_repositories": ["shop", "plain", "hidden"]}`)
		own := m.submitTo(repoName, "Visible work")
		ownPlain := m.submitTo(plainRepoName, "Visible work")
		people := []*site{
			m.formerMember("stranger"),
			m.member("neighbour", githubtest.Admin),
			m.guest("Guest", "admin"),
		}

		for _, repo := range []string{"acme/hidden", "acme/hidden-plain"} {
			hidden := m.submitTo(repo, "A hidden plan")
			for _, route := range m.routesToWalk() {
				who := accessLevelOf(t, route)
				label := route.Method + " " + route.Path
				for _, person := range people {
					got := person.visit(route, repo, hidden.ID)
					missing := person.visit(route, "acme/missing", "no-such-task")
					assert.NotRegexp(t, `acme/hidden|hidden plan|`+hidden.ID, got.body, label)
					assert.Equal(t, missing.status, got.status, label)
					switch who {
					case anyone:
					case instanceAdmins:
						assert.Equal(t, http.StatusForbidden, got.status, label)
					default:
						assert.Equal(t, http.StatusNotFound, got.status, label)
						assert.Equal(t, missing.body, got.body, label)
					}
				}
				if route.Method == http.MethodPost && strings.Contains(route.Path, "/environment") {
					// These routes name no task, and would start one that upsets the counts below.
					continue
				}
				assert.NotContains(t, people[1].visit(route, repoName, hidden.ID).body, "hidden plan",
					"through another repository: %s", label)
				if route.Method == http.MethodGet {
					assert.NotContains(t, people[1].visit(route, repoName, own.ID).body, "acme/hidden", label)
					assert.NotContains(t, people[2].visit(route, plainRepoName, ownPlain.ID).body, "acme/hidden", label)
				}
			}
		}
		for _, person := range people[1:] {
			assert.Equal(t, 1.0, decode[map[string]any](t, person.page("/api/agents/tasks"))["total_active_count"])
			assert.Len(t, decode[map[string][]any](t, person.page("/api/repos"))["repositories"], 1)
		}
		assert.Contains(t, people[0].do("GET", "/", "").body, "You have access to no repository")
		assert.Contains(t, people[1].page("/"), `Running <span class="count">1<`)
	})
}

func TestEachRoleReachesItsRoutesAndNoMore(t *testing.T) {
	m := newTeam(t)
	for _, person := range []struct {
		*site
		repo  string
		reach accessLevel
	}{
		{m.member("reader", githubtest.Read), repoName, readers}, {m.guest("Reader", "read"), plainRepoName, readers},
		{m.member("writer", githubtest.Write), repoName, writers}, {m.guest("Writer", "write"), plainRepoName, writers},
		{m.member("owner", githubtest.Admin), repoName, repositoryAdmins},
		{m.guest("Owner", "admin"), plainRepoName, repositoryAdmins},
	} {
		before := m.submitTo(person.repo, "Fix the cart")
		for _, route := range m.routesToWalk() {
			who := accessLevelOf(t, route)
			got := person.visit(route, person.repo, before.ID)
			assert.Equal(t, who > person.reach, got.status == http.StatusForbidden, "%s %s gave %d", route.Method,
				route.Path, got.status)
			assert.NotContains(t, got.body, "may not have access", route.Path)
			assert.Less(t, got.status, http.StatusInternalServerError, route.Path)
			assert.False(t, who == readers && route.Method != http.MethodGet, "a reader can send %s %s", route.Method,
				route.Path)
		}
		after, err := m.Store.Task(t.Context(), before.ID)
		require.NoError(t, err)
		assert.Equal(t, person.reach == readers, before.Phase == after.Phase, "only a writer stops the task")
		assert.Equal(t, person.reach > readers, strings.Contains(person.page("/tasks/"+before.ID), `id="composer"`))
	}
}

func TestARepositoryAdminCannotEnableOrRedirectIt(t *testing.T) {
	m := newTeam(t)
	owner := m.guest("Owner", "admin")
	address := "/api/repos/" + plainRepoName
	assert.Contains(t, owner.call("PATCH", address, `{"git_url": "/elsewhere"}`).body, "Only an admin of Handoff")
	assert.Contains(t, owner.call("PUT", address+"/policy", `{"agent": ""}`).body, "Only an admin of Handoff")
	assert.Contains(t, owner.call("PUT", address+"/policy", `{"registry_url": "https://registry.example"}`).body,
		"Only an admin of Handoff")
	assert.Equal(t, http.StatusOK,
		owner.call("PUT", address+"/policy", `{"agent": "enabled", "registry_url": "", "mcp": "disabled"}`).status)
	assert.Equal(t, http.StatusSeeOther,
		owner.post("/settings/repos/"+plainRepoName, url.Values{"was": {"on"}, "max_attempts": {"4"}}).status)
	assert.Contains(t, owner.page(address), `"max_attempts":4`)

	require.Equal(t, http.StatusOK, m.api("PATCH", address, `{"enabled": false}`).status)
	assert.Equal(t, http.StatusNotFound, owner.call("PATCH", address, `{"enabled": true}`).status)
}

func TestAReaderDoesNotGetTheMCPConfiguration(t *testing.T) {
	m := newTeam(t)
	configuration := `{"mcp_configuration": {"mcpServers": {
		"wiki": {"type": "http", "url": "https://wiki.example/mcp", "tools": ["*"]}}}}`
	require.Contains(t, m.member("owner", githubtest.Admin).call("PATCH", "/api/repos/"+repoName, configuration).body,
		"wiki.example")
	reader := m.member("reader", githubtest.Read)
	assert.NotContains(t, reader.page("/api/repos")+reader.page("/api/repos/"+repoName), "wiki.example")
}

func TestRevokingAccessEndsOpenStreams(t *testing.T) {
	m := newTeam(t)
	id := m.submitTo(repoName, "Fix the cart").ID
	ada := m.member("ada", githubtest.Read)
	streams := []*stream{ada.listen("/tasks/" + id + "/live"), ada.listen("/api/agents/tasks/" + id + "/events")}
	queue := ada.listen("/live")
	queue.htmlUntil("Fix the cart")

	m.shop.Grant("ada", githubtest.None)
	ada.page("/tasks/" + id) // GitHub's earlier answer is still cached.
	m.Access.ForgetPermissions(strings.ToUpper(repoName))
	assert.Equal(t, http.StatusNotFound, ada.do("GET", "/tasks/"+id, "").status)
	for _, open := range append(streams, queue) {
		for open.lines.Scan() {
		}
		assert.NoError(t, open.lines.Err(), "the server ends the stream before the client's timeout")
	}
}

func TestALoginThatChangedHandsGivesNoAccess(t *testing.T) {
	m := newTeam(t)
	m.Access.PermissionLife = time.Nanosecond
	first := m.formerMember("ada")
	m.hub.RenameUser(m.hub.AddUser("ada"), "countess")
	m.member("ada", githubtest.Admin).page("/api/repos/" + repoName)
	assert.Equal(t, http.StatusNotFound, first.do("GET", "/api/repos/"+repoName, "").status)
	m.hub.Apps()[0].RevokeAuthorization(m.hub.AddUser("countess")) // Now Handoff must ask by login.
	assert.Equal(t, http.StatusNotFound, first.do("GET", "/api/repos/"+repoName, "").status)
}

func TestAWriterCanStartInARepositoryThatTheOrganizationEnables(t *testing.T) {
	m := newTeam(t)
	fresh, err := m.hub.AddRepo(githubtest.RepoConfig{
		Name:   "acme/fresh",
		Files:  map[string]string{"README.md": "Hello"},
		Access: map[string]githubtest.Permission{"ada": githubtest.Write},
	})
	require.NoError(t, err)
	m.hub.Apps()[0].Install(fresh)
	ada := m.formerMember("ada")
	stranger := m.formerMember("stranger")
	submit := func(by *site) int {
		return by.call("POST", "/api/agents/repos/acme/fresh/tasks", `{"prompt": "Fix it"}`).status
	}
	assert.Equal(t, http.StatusNotFound, submit(ada))
	m.api("PUT", "/api/orgs/acme/policy", `{"agent": "enabled"}`)
	assert.Equal(t, http.StatusNotFound, submit(stranger))
	m.member("ada", githubtest.None) // The repository admits her before it is stored.
	assert.Equal(t, http.StatusCreated, submit(ada))
}
