package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// Apply adds the options to an otherwise complete configuration. It replaces cfg.Repo with a changed copy, and adds
// warnings to that copy's Diagnostics. It can remove tools from cfg.Offer but never add any. openDir is called with
// each entry of SkillDirectories.
func (o Options) Apply(cfg *Config, openDir func(dir string) (fs.FS, error)) error {
	repo := *cmp.Or(cfg.Repo, &repoconfig.Config{})
	repo.Profiles = slices.Clone(repo.Profiles)
	repo.Skills = slices.Clone(repo.Skills)
	repo.Diagnostics = slices.Clone(repo.Diagnostics)
	cfg.Repo = &repo
	if err := o.applySkills(cfg, openDir); err != nil {
		return err
	}
	for i, a := range o.CustomAgents {
		if err := a.apply(cfg); err != nil {
			return fmt.Errorf("customAgents[%d].%w", i, err)
		}
	}
	if o.Agent != "" {
		profile, err := repo.Profile(o.Agent)
		if err != nil {
			return fmt.Errorf("agent: %w", err)
		}
		cfg.Profile = &profile
	}
	cfg.Offer = narrowed(cfg.Offer, o.AvailableTools, o.ExcludedTools, cfg.HostTools)
	cfg.OfferMain = narrowed(cfg.OfferMain, nil, o.DefaultAgent.ExcludedTools, cfg.HostTools)
	if err := o.applyServers(cfg); err != nil {
		return err
	}
	return o.SystemMessage.apply(cfg)
}

// applySkills loads SkillDirectories and removes DisabledSkills. When names clash, the repository's skill
// wins, then the earlier directory's.
func (o Options) applySkills(cfg *Config, openDir func(dir string) (fs.FS, error)) error {
	repo := cfg.Repo
	top := cfg.repoRoot()
	for _, dir := range o.SkillDirectories {
		fsys, err := openExisting(dir, openDir)
		if err != nil {
			return fmt.Errorf("skillDirectories: %q cannot be read: %w", dir, err)
		}
		fromTop := filepath.Join(cfg.Subdir, dir)
		if filepath.IsAbs(dir) {
			fromTop, err = filepath.Rel(top, dir)
			if err != nil {
				return fmt.Errorf("skillDirectories: %w", err)
			}
		}
		skills, problems := repoconfig.LoadSkills(fsys, fromTop)
		repo.Diagnostics = append(repo.Diagnostics, problems...)
		skills = slices.DeleteFunc(skills, func(s repoconfig.Skill) bool { return repo.Skill(s.Name) != nil })
		repo.Skills = append(repo.Skills, skills...)
	}
	repo.Skills = slices.DeleteFunc(repo.Skills, func(s repoconfig.Skill) bool {
		return slices.ContainsFunc(o.DisabledSkills, func(name string) bool { return strings.EqualFold(name, s.Name) })
	})
	return nil
}

// apply adds the agent to cfg, replacing any profile of the same name. An error's text starts with the name
// of the invalid field.
func (a CustomAgent) apply(cfg *Config) error {
	profile, err := a.profile(cfg.HostTools)
	if err != nil {
		return err
	}
	if a.RequiresModel() && !slices.ContainsFunc(cfg.Models, func(m Model) bool { return m.isCalled(a.Model) }) {
		return fmt.Errorf("model: %q is required, and is not configured", a.Model)
	}
	repo := cfg.Repo
	warn := func(message, fix string) {
		repo.Diagnostics = append(repo.Diagnostics,
			repoconfig.Diagnostic{File: sessionFile, Severity: repoconfig.Warning, Message: message, Fix: fix})
	}
	for _, name := range a.Skills {
		if repo.Skill(name) == nil {
			warn(fmt.Sprintf("the agent %s goes without the skill %q, which is unknown or disabled", a.Name, name),
				"Check skillDirectories.")
		}
	}
	if a.ReasoningEffort != "" {
		warn("the reasoningEffort of the agent "+a.Name+" is not passed on", "The model uses its provider's default.")
	}
	repo.Profiles = slices.DeleteFunc(repo.Profiles,
		func(p repoconfig.Profile) bool { return strings.EqualFold(p.ID, a.Name) })
	repo.Profiles = append(repo.Profiles, profile)
	return a.applyHooks(cfg)
}

func (a CustomAgent) applyHooks(cfg *Config) error {
	hooks, err := a.hooks()
	if len(hooks) == 0 {
		return err
	}
	if cfg.Hooks == nil || cfg.Hooks.AgentHooks == nil {
		return fmt.Errorf("hooks: only the repository's hooks run here; move those of %s to .github/hooks", a.Name)
	}
	runner := *cfg.Hooks
	runner.AgentHooks = maps.Clone(runner.AgentHooks)
	runner.AgentHooks[a.Name] = hooks
	cfg.Hooks = &runner
	return nil
}

func (o Options) applyServers(cfg *Config) error {
	servers, err := sessionServers(o.MCPServers)
	if len(servers) == 0 {
		return err
	}
	if cfg.MCP == nil {
		return errors.New("mcpServers: MCP is not available here")
	}
	cfg.MCP.Configured = slices.Concat(cfg.MCP.Configured, servers)
	return nil
}

// openExisting opens a directory and checks that it exists, which openDir need not do.
func openExisting(dir string, openDir func(dir string) (fs.FS, error)) (fs.FS, error) {
	fsys, err := openDir(dir)
	if err != nil {
		return nil, err
	}
	_, err = fs.Stat(fsys, ".")
	return fsys, err
}
