// Package repoconfig reads the files that a repository has for GitHub Copilot: agent profiles,
// skills, instructions and hooks. One bad file never disables the others, and never grants more.
package repoconfig

import "io/fs"

// Source is a repository that shares the profiles in its agents folder.
type Source struct {
	Level string // "organization" or "enterprise"
	Name  string // owner/repo
	FS    fs.FS
}

// Options say where Load looks.
type Options struct {
	// Local adds what only Copilot CLI reads, such as .claude/agents and hooks in settings files.
	Local bool
	// Dir is the working directory below the root, for Local.
	Dir string
	// Shared is ordered strongest first. The repository beats them all.
	Shared []Source
}

// Config is what loaded, and what was wrong with the rest.
type Config struct {
	Profiles     []Profile
	Skills       []Skill
	Instructions []Instruction // Those that always apply.
	Scoped       []Instruction // Those with applyTo.
	Hooks        []Hook
	// HookFaults are the errors after which a guard may be missing, so tool calls must be denied.
	HookFaults  []Diagnostic
	Diagnostics []Diagnostic
}

// Profile is a custom agent.
type Profile struct {
	ID, Name, Description, Prompt string
	File, Level                   string
	Tools                         ToolFilter
	Models                        []string // In order of preference.
	// Infer lets the model choose the agent, and UserInvocable a person.
	Infer, UserInvocable bool
	Skills               []string
	MCPServers           map[string]any
}

// Skill is a set of instructions that is loaded on demand.
type Skill struct {
	Name, Description, Body string
	Dir, File               string
	// Infer lets the model choose the skill, and UserInvocable a person.
	Infer, UserInvocable bool
	AllowedTools         []string
}

// Instruction is a file of guidance for the model.
type Instruction struct {
	File, Text string
	ApplyTo    []string
}
