package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/repoconfig"
)

func (c *Config) skillText(skill *repoconfig.Skill) string {
	return fmt.Sprintf("<skill name=%q files=%q>\n%s\n</skill>", skill.Name, filepath.Join(c.repoRoot(), skill.Dir),
		skill.Body)
}

// preloadedSkills returns the text of each skill that the agent's profile lists. Sub-agents do not inherit
// these skills.
func (r *run) preloadedSkills() (texts []string) {
	for _, name := range r.role.skills {
		if skill := r.cfg.Repo.Skill(name); skill != nil {
			texts = append(texts, r.cfg.skillText(skill))
		}
	}
	return texts
}

// toolsAllowedBySkills returns the allowed-tools of the skills that the agent is using.
func (r *run) toolsAllowedBySkills() (entries []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Concat(r.role.skills, r.conv.skills) {
		if skill := r.cfg.Repo.Skill(name); skill != nil {
			entries = append(entries, skill.AllowedTools...)
		}
	}
	return entries
}

// skillLoader returns the skill tool, or nothing if there is no skill for the model to load.
func (r *run) skillLoader() []agentTool {
	var listing string
	for _, skill := range r.cfg.Repo.Skills {
		preloaded := slices.ContainsFunc(r.role.skills,
			func(name string) bool { return strings.EqualFold(name, skill.Name) })
		if skill.Infer && !preloaded {
			listing += listEntry(skill.Name, skill.Description, len(r.cfg.Repo.Skills))
		}
	}
	if listing == "" {
		return nil
	}
	return []agentTool{{Definition: tool.Definition{
		Name:     skillTool,
		ReadOnly: true,
		Description: "Load this repository's instructions for a kind of work. If one fits, " +
			"load it before you start:" + listing,
		Schema: json.RawMessage(`{"type":"object","required":["skill"],"properties":{"skill":{"type":"string"}}}`),
	}, run: r.loadSkill}}
}

func (r *run) loadSkill(_ context.Context, call model.ToolCall) (tool.Result, error) {
	var args struct{ Skill string }
	decode(call, &args) // On bad arguments the name is empty, which is refused below.
	skill := r.cfg.Repo.Skill(args.Skill)
	if skill == nil || !skill.Infer {
		return tool.Refuse("There is no skill named %q. The skill tool's description lists them.", args.Skill), nil
	}
	r.record(event.SkillInvoked{Name: skill.Name, Path: skill.File})
	return tool.Result{Content: r.cfg.skillText(skill)}, nil
}

// skillNamedBy returns the text of the skill that a person's message starts with, as in "/release 1.2", or "".
func (r *run) skillNamedBy(prompt string) string {
	command, isCommand := strings.CutPrefix(prompt, "/")
	words := strings.Fields(command)
	if !isCommand || len(words) == 0 {
		return ""
	}
	skill := r.cfg.Repo.Skill(words[0])
	if skill == nil || !skill.UserInvocable {
		return ""
	}
	r.record(event.SkillInvoked{Name: skill.Name, Path: skill.File})
	return r.cfg.skillText(skill)
}
