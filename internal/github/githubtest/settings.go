package githubtest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

// Copilot is the state of GitHub's own agent in a repository. An App needs the permission copilot_agent_settings to
// read the settings.
type Copilot struct {
	Assignable                            bool
	MCPConfiguration                      json.RawMessage
	FirewallEnabled, RecommendedAllowlist bool
	CustomAllowlist                       []string
	// DisabledTools are keys of enabled_tools.
	DisabledTools []string
}

// SetCopilot gives the repository Copilot settings. Until it is called, their endpoint responds 404.
func (r *Repo) SetCopilot(copilot Copilot) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.copilot = &copilot
}

// SetWorkflowTokenWrites sets the default permission of GITHUB_TOKEN, which only admins can read.
func (r *Repo) SetWorkflowTokenWrites(writes bool) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.workflowToken = Read
	if writes {
		r.workflowToken = Write
	}
}

func getWorkflowPermissions(c *call) reply {
	return ok(object{
		"default_workflow_permissions":     cmp.Or(c.repo.workflowToken, Read).String(),
		"can_approve_pull_request_reviews": false,
	})
}

func getCopilotSettings(c *call) reply {
	copilot := c.repo.copilot
	if copilot == nil {
		return notFound
	}
	tools := fill(object{}, true, "codeql copilot_code_review secret_scanning dependency_vulnerability_checks")
	for _, name := range copilot.DisabledTools {
		tools[name] = false
	}
	return ok(fill(object{
		"mcp_configuration":                         copilot.MCPConfiguration,
		"custom_allowlist":                          append([]string{}, copilot.CustomAllowlist...),
		"is_firewall_enabled":                       copilot.FirewallEnabled,
		"is_firewall_recommended_allowlist_enabled": copilot.RecommendedAllowlist,
		"enabled_tools":                             tools,
	}, true, "require_actions_workflow_approval is_automations_enabled require_write_access_for_automation_triggers"))
}

// answerGraphQL supports only the requests that Handoff sends.
func answerGraphQL(c *call) reply {
	r := c.server.repo(c.input.Variables.Owner + "/" + c.input.Variables.Name)
	switch {
	case c.Method != http.MethodPost:
		return notFound
	case strings.Contains(c.input.Query, "markPullRequestReadyForReview(input: {pullRequestId: $id})"):
		return markReady(c)
	case strings.Contains(c.input.Query, "reviewThreads(first: 100, after: $after)"):
		return listReviewThreads(c, r)
	case strings.Contains(c.input.Query, "resolveReviewThread(input: {threadId: $id})"):
		return resolveReviewThread(c)
	case strings.Contains(c.input.Query, "isInMergeQueue"), strings.Contains(c.input.Query, "queuePullRequest"):
		return answerAboutPull(c)
	case !strings.Contains(c.input.Query, "suggestedActors(capabilities: [CAN_BE_ASSIGNED]"):
		return graphQLFailure("UNSUPPORTED",
			"The stand-in does not know this request.")
	case c.accessTo(r) == None:
		return graphQLFailure("NOT_FOUND", "Could not resolve to a Repository.")
	}
	actors := []object{{"login": r.owner.Login}}
	if r.copilot != nil && r.copilot.Assignable && c.token == nil { // An installation never sees it.
		actors = append([]object{{"login": "copilot-swe-agent"}}, actors...)
	}
	return ok(object{"data": object{"repository": object{"suggestedActors": object{"nodes": actors}}}})
}
