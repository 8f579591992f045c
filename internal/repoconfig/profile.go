package repoconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// copilotPromptLimit is how many characters Copilot allows in a profile's prompt.
const copilotPromptLimit = 30_000

var profileKeys = []string{
	"name", "description", "target", "tools", "model", "disable-model-invocation", "user-invocable", "user-invokable",
	"infer", "mcp-servers", "metadata", "skills", "hooks",
	// These mean something only to an editor or to Copilot CLI.
	"argument-hint", "handoffs", "agents", "color", "deferred-tool-loading", "sidekick",
}

func (c *Config) parseProfile(d *document, id, level string) Profile {
	p := Profile{
		ID: id, File: d.file, Level: level,
		Name:        cmp.Or(d.text("name"), id),
		Description: d.text("description"),
		Prompt:      strings.TrimSpace(d.body),
		Models:      d.list("model"),
		Skills:      d.list("skills"),
	}
	p.Infer, p.UserInvocable = d.invocation()
	servers, isMap := d.values["mcp-servers"].(map[string]any)
	if !isMap && d.values["mcp-servers"] != nil {
		d.warn(d.line("mcp-servers"), "mcp-servers is not a map, and is ignored",
			"Put each server's settings under its name.")
	}
	d.checkProfileKeys()
	p.Tools = d.tools(servers)
	p.MCPServers = d.mcpServers(servers)
	if p.Description == "" {
		p.Infer = false
		d.warn(d.line("description"), "there is no description, so the model cannot choose this agent",
			"Add description: with what it is for.")
	}
	if targets := d.list("target"); containsFold(targets, "vscode") && len(targets) == 1 {
		p.Infer = false
		d.warn(d.line("target"), "the target is vscode, so this agent runs only when it is asked for by name",
			"Remove target to let the model choose it.")
	}
	if length := utf8.RuneCountInString(p.Prompt); length > copilotPromptLimit {
		d.warn(d.bodyLine,
			fmt.Sprintf("the prompt has %d characters, and Copilot allows %d", length, copilotPromptLimit),
			"Move reference material into a skill.")
	}
	for _, name := range p.Skills {
		if c.Skill(name) == nil {
			d.warn(d.line("skills"), "unknown skill "+quoted(name),
				"Add it under .github/skills, or remove it from the list.")
		}
	}
	return p
}

func (d *document) checkProfileKeys() {
	var unknown []string
	for _, key := range slices.Sorted(maps.Keys(d.values)) {
		switch {
		case key == "hooks":
			severity := Warning
			if mentionsGuard(fmt.Sprint(d.values[key])) {
				severity = Error
			}
			d.add(severity, problem{d.line(key), "hooks in a profile are not run", "Move them to .github/hooks."})
		case slices.Contains(profileKeys, key), isDenyList(key):
		case resemblesTools(key):
			d.fail(d.line(key), fmt.Sprintf("the key %s looks like tools, but would not limit them", quoted(key)),
				`Name it "tools".`)
		default:
			unknown = append(unknown, key)
		}
	}
	if unknown != nil {
		d.warn(d.line(unknown[0]), "unknown keys are ignored: "+quoted(unknown...),
			"Check their spelling, or move them under metadata.")
	}
}
