package sdkserver

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/local"
	"github.com/handoff/handoff/internal/repoconfig"
)

const briefing = local.Briefing + " The user's program decides which calls are allowed."

// configure builds the agent's configuration from settings, which also validates them. It starts nothing. ctx applies
// to the calls to the client that are made later, to transform the system prompt.
func (s *session) configure(ctx context.Context, wanted settings) (cfg agent.Config, err error) {
	cfg = agent.Config{
		Root:           s.dir,
		Subdir:         s.repo.Subdir,
		Repo:           wanted.discovered(s.repo.Config),
		NoInstructions: wanted.SkipCustomInstructions,
		Briefing:       briefing,
		Redact:         s.mask,
		Ask:            s.ask,
		Offer: func(id agent.ToolID) bool {
			return wanted.RequestUserInput || id != agent.ToolID{Source: agent.BuiltIn, Name: "ask_user"}
		},
	}
	cfg.Models, err = wanted.models(s.warn)
	if err != nil {
		return cfg, err
	}
	server, _ := wanted.modelConfig() // Connecting to the models has checked it.
	cfg.Meter = local.ListPrices{Server: server}
	cfg.HostTools, err = s.hostTools(wanted.Tools)
	if err != nil {
		return cfg, err
	}
	if wanted.PermissionMode != allowAll {
		cfg.Policy = &permission.Policy{AsksAlways: true}
	}
	cfg.MCP = &mcp.Pool{Configured: cfg.Repo.MCPServers}
	cfg.Hooks = s.hookRunner(cfg.Repo)
	cfg.Hooks.AgentHooks = map[string][]repoconfig.Hook{}
	if wanted.Hooks {
		cfg.Hooks.Hooks = slices.Concat(cfg.Hooks.Hooks, hook.ClientHooks(loopHooks...))
		cfg.MCPMeta = s.metaFor
	}

	options := wanted.options
	options.SystemMessage.Transform = func(section, content string) string {
		return s.transformSection(ctx, section, content)
	}
	if isFalse(wanted.EnableSkills) {
		options.SkillDirectories = nil
	}
	openDir := func(dir string) (fs.FS, error) { return os.DirFS(tool.Absolute(s.dir, dir)), nil }
	if err := options.Apply(&cfg, openDir); err != nil {
		return cfg, err
	}
	wanted.disableServers(&cfg)
	return cfg, nil
}

// discovered returns the parts of a repository's configuration that the settings switch on. Hooks and MCP servers run
// code, so they are off unless the client asks for them.
func (s settings) discovered(all *repoconfig.Config) *repoconfig.Config {
	repo := *all
	if isFalse(s.EnableOnDemandInstructionDiscovery) {
		repo = *all.WithoutOnDemandInstructions()
	}
	if !s.EnableConfigDiscovery {
		repo.Profiles = nil
		repo.Skills = nil
		repo.MCPServers = nil
		repo.Diagnostics = nil
	}
	if isFalse(s.EnableSkills) {
		repo.Skills = nil
	}
	if !s.runsFileHooks() {
		repo.Hooks = nil
		repo.HookFaults = nil
	}
	if text := s.OrganizationCustomInstructions; text != "" {
		repo.Instructions = append(slices.Clip(repo.Instructions),
			repoconfig.Instruction{File: "organization", Text: text})
	}
	return &repo
}

func (s settings) disableServers(cfg *agent.Config) {
	enabled := func(servers []repoconfig.MCPServer) []repoconfig.MCPServer {
		return literalIfGiven(local.EnabledServers(servers, s.DisabledMCPServers))
	}
	cfg.MCP.Configured = enabled(cfg.MCP.Configured)
	for i, profile := range cfg.Repo.Profiles {
		cfg.Repo.Profiles[i].MCPServers = enabled(profile.MCPServers)
	}
	if cfg.Profile != nil {
		cfg.Profile.MCPServers = enabled(cfg.Profile.MCPServers)
	}
}
