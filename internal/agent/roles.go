package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// role is an agent's identity, prompt and tools. It comes from the default agent, a profile or a built-in sub-agent.
type role struct {
	name, displayName, description string
	prompt                         string
	scope                          func(ToolID) bool
	// mayUse reports whether the role could use any tool of an MCP server. servers are those that its profile defines.
	mayUse         func(server string) bool
	servers        []repoconfig.MCPServer
	models, skills []string
	// unlisted roles can be chosen, for prompts written for Copilot, but are left out of the task tool's
	// description to save tokens.
	unlisted bool
	// quiet roles fire no sub-agent hooks, as in Copilot.
	quiet bool
}

func customRole(p repoconfig.Profile) role {
	return role{
		name:        p.ID,
		displayName: cmp.Or(p.Name, p.ID),
		description: p.Description,
		prompt:      p.Prompt,
		models:      p.Models,
		skills:      p.Skills,
		servers:     p.MCPServers,
		mayUse:      p.Tools.MayUseMCP,
		scope: func(id ToolID) bool {
			switch id.Source {
			case FromMCP:
				return p.Tools.AllowsMCP(id.Server, id.ServerTool)
			case Custom:
				return p.Tools.AllowsMCP(id.Name, id.Name)
			}
			// A skill is only text, so any agent with tools may load one.
			return p.Tools.Allows(id.Name) || id.Name == skillTool && len(p.Tools.Names()) > 0
		},
	}
}

var (
	readingTools = []string{"view", "grep", "glob", skillTool}
	runningTools = append([]string{"bash", "read_bash", "stop_bash", "list_bash"}, readingTools...)
)

const (
	explorePrompt = "Answer the question from the code, with paths and line numbers. Change nothing."
	reviewPrompt  = "Review the change that you are pointed to. Report only real faults, each with its path, " +
		"line and consequence. Change nothing."
)

// builtInRoles are the sub-agents that need no profile. A nil list of tools means all of the caller's tools.
var builtInRoles = []struct {
	role
	tools []string
}{
	{
		role{
			name:        "explore",
			description: "Searches and reads to answer a question; several run in parallel",
			prompt:      explorePrompt,
		},
		readingTools,
	},
	{
		role{
			name:        "general-purpose",
			description: "Does a self-contained part of the work with your tools",
			quiet:       true,
		},
		nil,
	},
	{role{name: reviewerName, description: "Reviews a change for faults", prompt: reviewPrompt}, runningTools},
	{
		role{
			name:     "task",
			unlisted: true,
			prompt:   "Run what you are asked to. Report success in a line, and a failure in full.",
		},
		runningTools,
	},
	{role{name: "security-review", unlisted: true, prompt: reviewPrompt + " Look for vulnerabilities."}, runningTools},
	{role{name: "research", unlisted: true, prompt: explorePrompt}, readingTools},
	{
		role{
			name:     "rubber-duck",
			unlisted: true,
			prompt:   "Point out what is wrong or missing in the plan that you are given. Change nothing.",
		},
		readingTools,
	},
}

// subagentRoles returns the roles that the agent may delegate to. A profile gets the tools that it lists, and replaces
// a built-in role of the same name. A built-in role never gets a tool that its caller lacks.
func (r *run) subagentRoles() (roles []role) {
	for _, builtIn := range builtInRoles {
		replaces := func(p repoconfig.Profile) bool { return strings.EqualFold(p.ID, builtIn.name) }
		if slices.ContainsFunc(r.cfg.Repo.Profiles, replaces) {
			continue
		}
		builtIn.displayName = builtIn.name
		builtIn.scope = func(id ToolID) bool {
			isListed := builtIn.tools == nil || id.Source == BuiltIn && slices.Contains(builtIn.tools, id.Name)
			return isListed && r.role.scope(id)
		}
		builtIn.mayUse = func(server string) bool { return builtIn.tools == nil && r.role.mayUse(server) }
		roles = append(roles, builtIn.role)
	}
	for _, profile := range r.cfg.Repo.Profiles {
		if profile.Infer && profile.ID != r.role.name {
			roles = append(roles, customRole(profile))
		}
	}
	return roles
}
