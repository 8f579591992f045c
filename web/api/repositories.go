package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// RepositoryPath has the path parameters that name a repository.
type RepositoryPath struct {
	Owner string `path:"owner"`
	Repo  string `path:"repo"`
}

func (p RepositoryPath) name() string { return p.Owner + "/" + p.Repo }

// RepositorySettings are the settings in a request. A field that is left out keeps its stored value.
//
//nolint:lll // A struct tag cannot be split.
type RepositorySettings struct {
	GitURL       *string            `json:"git_url,omitempty" doc:"A URL or a local path, for plain git"`
	GitToken     *string            `json:"git_token,omitempty" doc:"Never read back"`
	DeployKey    *string            `json:"deploy_key,omitempty" doc:"A private SSH key; never read back"`
	Checks       *[]repositoryCheck `json:"checks,omitempty"`
	Enabled      *bool              `json:"enabled,omitempty"`
	Permissions  permissionsChange  `json:"permissions,omitempty"`
	PushApproval *string            `json:"push_approval,omitempty" enum:"risky,always,never"`
	EnabledTools toolsChange        `json:"enabled_tools,omitempty" doc:"The tools that validate a change before review"`

	SecondReviewer *bool `json:"require_second_reviewer,omitempty" doc:"Only an admin of Handoff can change it"`

	MCPConfiguration json.RawMessage `json:"mcp_configuration,omitempty" doc:"Copilot's JSON, or a file's text as a string; null clears it"`
	IgnoredChecks    *[]string       `json:"ignored_checks,omitempty" doc:"Checks on GitHub that never block a task"`
	GitHubToolsets   *[]string       `json:"github_toolsets,omitempty" doc:"The built-in GitHub server's optional toolsets"`

	TriggerLabel    *string   `json:"trigger_label,omitempty" doc:"The label that hands an issue over; empty for none"`
	TriggerMentions *[]string `json:"trigger_mentions,omitempty" doc:"The words that call the agent, besides its own names"`

	FirewallEnabled      *bool     `json:"is_firewall_enabled,omitempty"`
	RecommendedAllowlist *bool     `json:"is_firewall_recommended_allowlist_enabled,omitempty"`
	CustomAllowlist      *[]string `json:"custom_allowlist,omitempty" doc:"Domains and URLs that its sandboxes may reach"`

	// sent has the raw fields of the request. The settings that admin.RepositorySettings declares are read from it.
	sent map[string]json.RawMessage
}

type permissionsChange struct {
	Allow *[]string `json:"allow,omitempty"`
	Deny  *[]string `json:"deny,omitempty"`
	Ask   *[]string `json:"ask,omitempty"`
}

type toolsChange struct {
	SecretScanning  *bool `json:"secret_scanning,omitempty"`
	DependencyCheck *bool `json:"dependency_vulnerability_checks,omitempty"`
	CodeScanning    *bool `json:"codeql,omitempty" doc:"Code scanning, by any tool"`
	SecondOpinion   *bool `json:"copilot_code_review,omitempty" doc:"A second opinion from a model"`
}

func (t toolsChange) switches() map[string]bool {
	switches := map[string]bool{}
	for name, value := range map[string]*bool{
		task.SecretScanning: t.SecretScanning, task.DependencyCheck: t.DependencyCheck,
		task.CodeScanning: t.CodeScanning, task.SecondOpinion: t.SecondOpinion,
	} {
		if value != nil {
			switches[name] = *value
		}
	}
	return switches
}

type permissions struct {
	Allow []string `json:"allow"`
	Deny  []string `json:"deny"`
	Ask   []string `json:"ask"`
}

type repositoryCheck struct {
	Name  string `json:"name" required:"false"`
	Run   string `json:"run"`
	SARIF string `json:"sarif,omitempty" doc:"The path of the SARIF file that the command writes"`
}

func (r RepositorySettings) change() admin.RepositoryChange {
	change := admin.RepositoryChange{
		Settings:         r.sent,
		GitURL:           r.GitURL,
		GitToken:         r.GitToken,
		DeployKey:        r.DeployKey,
		Allow:            r.Permissions.Allow,
		Deny:             r.Permissions.Deny,
		Ask:              r.Permissions.Ask,
		PushApproval:     r.PushApproval,
		Tools:            r.EnabledTools.switches(),
		MCPConfiguration: documentText(r.MCPConfiguration),
		IgnoredChecks:    r.IgnoredChecks,
		GitHubToolsets:   r.GitHubToolsets,
		TriggerLabel:     r.TriggerLabel,
		TriggerMentions:  r.TriggerMentions,
		SecondReviewer:   r.SecondReviewer,
	}
	if r.Enabled != nil {
		change.Agent = new(policy.Word(*r.Enabled))
	}
	if r.FirewallEnabled != nil {
		change.Firewall = new(policy.Word(*r.FirewallEnabled))
	}
	if r.RecommendedAllowlist != nil {
		change.RecommendedAllowlist = new(policy.Word(*r.RecommendedAllowlist))
	}
	change.CustomAllowlist = r.CustomAllowlist
	if r.Checks != nil {
		change.Checks = new(httpx.ListOf(*r.Checks, func(c repositoryCheck) task.Check { return task.Check(c) }))
	}
	return change
}

type newRepository struct {
	Name     string `json:"name" doc:"owner/repo"`
	Baseline *bool  `json:"baseline,omitempty" doc:"False leaves out the first run of the setup steps and checks"`
	RepositorySettings
}

type repositoryPatch struct {
	Name string `json:"name,omitempty" doc:"Renames it. Only an admin of Handoff can"`
	RepositorySettings
}

//nolint:lll // A struct tag cannot be split.
type repository struct {
	ID            int64             `json:"id"`
	Name          string            `json:"name"`
	Enabled       bool              `json:"enabled" doc:"Whether policy lets the agent work in it"`
	Role          string            `json:"role" enum:"read,write,admin" doc:"The caller's"`
	EnabledReason string            `json:"enabled_reason"`
	GitURL        string            `json:"git_url,omitempty"`
	DefaultBranch string            `json:"default_branch"`
	Checks        []repositoryCheck `json:"checks"`
	Permissions   permissions       `json:"permissions"`
	PushApproval  string            `json:"push_approval" enum:"risky,always,never"`
	EnabledTools  task.Tools        `json:"enabled_tools" doc:"The tools that validate a change before review"`

	Warnings []admin.RepositoryWarning `json:"warnings,omitempty" doc:"In the answer to enabling one: what on GitHub will get in the way"`

	SuggestedImages *imageOffer      `json:"suggested_images,omitempty" doc:"In the answer to enabling one whose setup needs an image"`
	SuggestedChecks []suggestedCheck `json:"suggested_checks,omitempty" doc:"In the answer to enabling one that has no checks"`

	SecondReviewer bool `json:"require_second_reviewer"`

	MCPConfiguration json.RawMessage `json:"mcp_configuration" doc:"Copilot's JSON, or null. Only the repository's admins get it"`
	MCPNotes         []string        `json:"mcp_notes,omitempty" doc:"What saving this request's configuration changed or left out"`
	IgnoredChecks    []string        `json:"ignored_checks"`
	GitHubToolsets   []string        `json:"github_toolsets"`

	TriggerLabel    string   `json:"trigger_label"`
	TriggerMentions []string `json:"trigger_mentions"`

	FirewallEnabled      bool     `json:"is_firewall_enabled" doc:"The value in force"`
	RecommendedAllowlist bool     `json:"is_firewall_recommended_allowlist_enabled" doc:"The value in force"`
	CustomAllowlist      []string `json:"custom_allowlist" doc:"Its own rules. Only the repository's admins get them"`

	// stored supplies the fields that admin.RepositorySettings declares.
	stored store.Repository
}

type repositoryList struct {
	Repositories []repository `json:"repositories"`
}

func repositoryOf(r resource.RepositoryState) repository {
	patterns := r.Rules.Permissions
	if r.Role < store.RepositoryAdmin {
		// Only the repository's admins see these, because they may hold private addresses and headers.
		r.MCPConfiguration = ""
		r.Policy.Repository.CustomAllowlist = nil
	}
	return repository{
		stored:        r.Repository,
		ID:            r.ID,
		Name:          r.Name,
		GitURL:        r.GitURL,
		DefaultBranch: r.DefaultBranch,
		PushApproval:  cmp.Or(r.Rules.PushApproval, "risky"),
		EnabledTools:  r.Rules.Tools,
		Checks:        httpx.ListOf(r.Rules.Checks, func(c task.Check) repositoryCheck { return repositoryCheck(c) }),
		Permissions: permissions{
			httpx.OrEmpty(patterns.Allow), httpx.OrEmpty(patterns.Deny), httpx.OrEmpty(patterns.Ask),
		},
		Role:                 r.Role.String(),
		Enabled:              r.Agent.Allowed,
		EnabledReason:        r.Agent.Reason,
		MCPConfiguration:     json.RawMessage(cmp.Or(r.MCPConfiguration, "null")),
		IgnoredChecks:        httpx.OrEmpty(r.IgnoredChecks),
		GitHubToolsets:       httpx.OrEmpty(r.GitHubToolsets),
		TriggerLabel:         r.Triggers.Label(),
		TriggerMentions:      httpx.OrEmpty(r.Triggers.Mentions()),
		SecondReviewer:       !r.SoloReview,
		FirewallEnabled:      r.Policy.Firewall().Allowed,
		RecommendedAllowlist: r.Policy.RecommendedAllowlist().Allowed,
		CustomAllowlist:      httpx.OrEmpty(r.Policy.Repository.CustomAllowlist),
	}
}

// describeRepository builds the response about a repository, with notes on any MCP configuration that was sent.
func (h *handlers) describeRepository(
	ctx context.Context, repo store.Repository, sent RepositorySettings,
) (repository, error) {
	stack, err := h.settings.Policy(ctx, repo)
	described := repositoryOf(resource.RepositoryState{
		Repository: repo, Agent: stack.Agent(), Role: httpx.VisitorIn(ctx).Role(), Policy: stack,
	})
	if text := documentText(sent.MCPConfiguration); text != nil {
		described.MCPNotes = admin.MCPNotes(*text)
	}
	return described, err
}

func (h *handlers) routeRepositoryAPI(api huma.API) {
	register(api, operation("GET /api/repos", httpx.SignedIn, http.StatusOK, "List repositories"),
		func(ctx context.Context, _ *struct{}) (repositoryList, error) {
			repos, _, err := h.resources.RepositoriesFor(ctx, store.Reader)
			return repositoryList{httpx.ListOf(repos, repositoryOf)}, err
		})
	register(api, operation("POST /api/repos", httpx.AdminOnly, http.StatusCreated, "Enable a repository"),
		h.addRepository)
	register(api, operation("GET /api/repos/{owner}/{repo}/suggested-checks", httpx.RepoAdmin, http.StatusOK,
		"Suggest checks for a repository"),
		h.suggestChecks)
	register(api, operation("GET /api/repos/{owner}/{repo}", httpx.RepoReader, http.StatusOK, "Get a repository"),
		func(ctx context.Context, in *RepositoryPath) (repository, error) {
			repo, err := h.repositories.Repository(ctx, in.name())
			if err != nil {
				return repository{}, err
			}
			return h.describeRepository(ctx, repo, RepositorySettings{})
		})
	register(api, operation("PATCH /api/repos/{owner}/{repo}", httpx.RepoAdmin, http.StatusOK, "Change a repository"),
		h.patchRepository)
	huma.Register(api,
		operation("DELETE /api/repos/{owner}/{repo}", httpx.AdminOnly, http.StatusNoContent, "Remove a repository"),
		func(ctx context.Context, in *RepositoryPath) (*struct{}, error) {
			return nil, h.repositories.RemoveRepository(ctx, in.name())
		})
	register(api,
		operation("GET /api/repos/{owner}/{repo}/agents", httpx.RepoReader, http.StatusOK,
			"List the agents of a repository"),
		func(ctx context.Context, in *RepositoryPath) (resource.AgentList, error) {
			return h.resources.ListAgents(ctx, in.name())
		})
	register(api,
		operation("GET /api/repos/{owner}/{repo}/branches", httpx.RepoReader, http.StatusOK,
			"List the branches of a repository"),
		func(ctx context.Context, in *RepositoryPath) (resource.BranchList, error) {
			return h.resources.ListBranches(ctx, in.name())
		})
	register(api, operation("GET /api/repos/{owner}/{repo}/mcp-servers", httpx.RepoAdmin, http.StatusOK,
		"Review the MCP servers of a repository"),
		h.reviewServers)
	register(api, operation("POST /api/repos/{owner}/{repo}/import-copilot-settings", httpx.RepoAdmin, http.StatusOK,
		"Import the Copilot settings of a repository"),
		h.importCopilotSettings)
}

func (h *handlers) patchRepository(ctx context.Context, in *struct {
	RepositoryPath
	Body repositoryPatch
}) (repository, error) {
	change := in.Body.change()
	change.Name = in.Body.Name
	repo, err := h.repositories.UpdateRepository(ctx, httpx.VisitorIn(ctx).User, in.name(), change)
	if err != nil {
		return repository{}, err
	}
	return h.describeRepository(ctx, repo, in.Body.RepositorySettings)
}

func (h *handlers) importCopilotSettings(ctx context.Context, in *RepositoryPath) (repository, error) {
	notes, err := h.repositories.ImportCopilotSettings(ctx, httpx.VisitorIn(ctx).User, in.name())
	if err != nil {
		return repository{}, err
	}
	repo, err := h.repositories.Repository(ctx, in.name())
	if err != nil {
		return repository{}, err
	}
	described, err := h.describeRepository(ctx, repo, RepositorySettings{})
	described.MCPNotes = notes
	return described, err
}

func (h *handlers) addRepository(ctx context.Context, in *struct{ Body newRepository }) (repository, error) {
	if enabled := in.Body.Enabled; enabled != nil && !*enabled {
		return repository{}, refuse.Input("enabled", "POST enables a repository. To switch one off, use PATCH.")
	}
	by := httpx.VisitorIn(ctx).User
	_, lookup := h.repositories.Repository(ctx, in.Body.Name)
	repo, err := h.repositories.EnableRepository(ctx, by, in.Body.Name, in.Body.change())
	if err != nil {
		return repository{}, err
	}
	described, err := h.describeRepository(ctx, repo, in.Body.RepositorySettings)
	if err != nil {
		return described, err
	}
	described.Warnings = admin.Probe(ctx, h.settings, repo)
	// Suggestions and the baseline both wait for the first fetch, and share one limit on that.
	reading, cancel := context.WithTimeout(ctx, admin.SuggestionWait)
	defer cancel()
	described = h.withSuggestions(reading, described)
	wantsBaseline := in.Body.Baseline == nil || *in.Body.Baseline
	if errors.Is(lookup, store.ErrNotFound) && wantsBaseline && reading.Err() == nil {
		if err := h.tasks.StartFirstBaseline(ctx, by, repo); err != nil {
			slog.Warn("preparing a new repository failed", "repo", repo.Name, "error", err)
		}
	}
	return described, nil
}
