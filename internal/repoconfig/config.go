// Package repoconfig reads the files that a repository has for GitHub Copilot: agent profiles, skills, instructions,
// hooks, MCP servers and setup steps.
//
// A bad file never disables the other files, and never gives an agent more than its author intended.
package repoconfig

import (
	"io/fs"
	"path"
	"slices"
)

// Source is another repository, whose agents folder holds profiles that it shares.
type Source struct {
	Level string // "organization" or "enterprise"
	Name  string // owner/repo
	FS    fs.FS
}

// Options say where Load looks.
type Options struct {
	// Local adds what only Copilot CLI reads, such as .claude/agents and hooks in settings files.
	Local bool
	// Dir is the working directory, relative to the root. It is used only with Local.
	Dir string
	// Shared is in order of precedence, highest first. The repository's own profiles take precedence over all of them.
	Shared []Source
}

// Config is the configuration that loaded, with diagnostics for what did not.
type Config struct {
	Profiles     []Profile
	Skills       []Skill
	Instructions []Instruction // These always apply.
	Scoped       []Instruction // These apply to the files that match their applyTo.
	Hooks        []Hook
	MCPServers   []MCPServer // From .mcp.json and .github/mcp.json, with Local only.
	// HookFaults are errors that may have kept a guard hook from loading. If there are any, tool calls must be denied.
	HookFaults  []Diagnostic
	Diagnostics []Diagnostic

	broken map[string]Diagnostic // Why a profile did not load, by ID.
	nested *nestedInstructions
	// forReviews holds the instructions that only a reviewer gets.
	forReviews []Instruction
}

// Load reads the configuration in a repository. It visits only the folders where configuration can be. It follows
// symbolic links as far as fsys does, so fsys must keep them inside the repository, as [os.Root] does.
func Load(fsys fs.FS, opts Options) *Config {
	c := &Config{broken: map[string]Diagnostic{}}
	repository := &reader{fsys: fsys, diagnostics: &c.Diagnostics}
	c.loadSkills(repository, opts)
	c.loadProfiles(repository, opts)
	c.loadInstructions(repository, opts)
	c.loadHooks(repository, opts)
	c.loadMCP(fsys, opts)
	// These two are read again when a pull request needs them. Reading them here reports their problems.
	repository.codeOwners()
	repository.pullRequestTemplate()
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
	// Infer means that the model may choose the agent. UserInvocable means that a person may.
	Infer, UserInvocable bool
	Skills               []string
	MCPServers           []MCPServer
}

// Skill is a set of instructions that is loaded on demand.
type Skill struct {
	Name, Description, Body string
	Dir, File               string
	// AllowedTools lists the calls that need no approval while the skill is in use, as the file words them.
	AllowedTools []string
	// Infer means that the model may choose the skill. UserInvocable means that a person may.
	Infer, UserInvocable bool
}

// Instruction is a file of guidance for the model.
type Instruction struct {
	File, Text string
	ApplyTo    []string

	applyToLine int
	// notForAuthors and notForReviews are what excludeAgent says.
	notForAuthors, notForReviews bool
}
