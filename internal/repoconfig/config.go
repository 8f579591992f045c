// Package repoconfig reads the files that a repository has for GitHub Copilot: agent profiles,
// skills, instructions, hooks, MCP servers and setup steps. One bad file never disables the others, and never grants more.
package repoconfig

import (
	"io/fs"
	"path"
	"slices"
)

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
	MCPServers   []MCPServer // From .mcp.json and .github/mcp.json, for Local.
	// HookFaults are the errors after which a guard may be missing, so tool calls must be denied.
	HookFaults  []Diagnostic
	Diagnostics []Diagnostic

	broken map[string]Diagnostic // Why a profile did not load, by ID.
	nested *nestedInstructions
}

// Load reads the configuration in a repository. It visits only the folders that hold some, and
// follows symbolic links as far as fsys does, so fsys must keep them inside, as [os.Root] does.
func Load(fsys fs.FS, opts Options) *Config {
	c := &Config{broken: map[string]Diagnostic{}}
	repository := &reader{fsys: fsys, diagnostics: &c.Diagnostics}
	c.loadSkills(repository, opts)
	c.loadProfiles(repository, opts)
	c.loadInstructions(repository, opts)
	c.loadHooks(repository, opts)
	c.loadMCP(fsys, opts)
	_, aboutSetup := LoadSetup(fsys)
	c.Diagnostics = append(c.Diagnostics, aboutSetup...)
	return c
}

// folders returns the root and each folder down to the working directory.
func (o Options) folders() []string {
	if !o.Local {
		return []string{"."}
	}
	return foldersDownTo(o.Dir)
}

func foldersDownTo(dir string) []string {
	var folders []string
	for dir = path.Clean(dir); dir != "." && fs.ValidPath(dir); dir = path.Dir(dir) {
		folders = append(folders, dir)
	}
	folders = append(folders, ".")
	slices.Reverse(folders)
	return folders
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
	MCPServers           []MCPServer
}

// Skill is a set of instructions that is loaded on demand.
type Skill struct {
	Name, Description, Body string
	Dir, File               string
	// Infer lets the model choose the skill, and UserInvocable a person.
	Infer, UserInvocable bool
}

// Instruction is a file of guidance for the model.
type Instruction struct {
	File, Text string
	ApplyTo    []string
}
