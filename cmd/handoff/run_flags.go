package main

import (
	"github.com/spf13/pflag"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/local"
)

const effortUsage = "the `level` of reasoning: none, minimal, low, medium, high, xhigh or max"

// runFlags is the command line of `handoff run`. docs/reference/run.md describes each flag.
type runFlags struct {
	local.Options
	attached                       attachedFiles
	model, effort, format          string
	allowTools, denyTools          []string
	allowURLs, denyURLs, addDirs   []string
	allowAll, noTempDir, noAskUser bool
}

func (f *runFlags) register(set *pflag.FlagSet) {
	set.SortFlags = false
	set.StringVarP(&f.Prompt, "prompt", "p", "", "what to do; without it, standard input is read")
	f.attached.register(set)
	set.BoolVarP(&f.Silent, "silent", "s", false, "print only the answer and what went wrong")
	set.StringVarP(&f.Dir, "directory", "C", ".", "work in this directory")
	set.StringVar(&f.Agent, "agent", "", "the `ID` of a custom agent")
	set.StringVar(&f.model, "model", "", "another model of the configured provider")
	set.StringVar(&f.effort, "reasoning-effort", "", effortUsage)
	set.BoolVar(&f.noAskUser, "no-ask-user", false, "ask nothing, even on a terminal")

	set.StringArrayVar(&f.allowTools, "allow-tool", nil, "allow these `patterns`, such as 'write, shell(go:*)'")
	set.StringArrayVar(&f.denyTools, "deny-tool", nil, "deny these `patterns`, whatever else allows them")
	set.BoolVar(&f.Policy.AllowAllTools, "allow-all-tools", false,
		"allow every tool, within the paths and URLs in reach")
	set.StringArrayVar(&f.addDirs, "add-dir", nil, "put another `directory` in reach")
	set.BoolVar(&f.noTempDir, "disallow-temp-dir", false, "take the temporary directory out of reach")
	set.BoolVar(&f.Policy.AllowAllPaths, "allow-all-paths", false, "put every path in reach")
	set.StringSliceVar(&f.allowURLs, "allow-url", nil, "allow these `URLs` in commands")
	set.StringSliceVar(&f.denyURLs, "deny-url", nil, "deny these `URLs` in commands")
	set.BoolVar(&f.Policy.AllowAllURLs, "allow-all-urls", false, "allow every URL")
	set.BoolVar(&f.allowAll, "allow-all", false, "all three allow-all flags")
	set.BoolVar(&f.allowAll, "yolo", false, "the same as --allow-all")
	set.StringSliceVar(&f.Available, "available-tools", nil, "show the model only these `tools`")
	set.StringSliceVar(&f.Excluded, "excluded-tools", nil, "hide these `tools` from the model")

	set.StringArrayVar(&f.MCPConfigs, "additional-mcp-config", nil, "more MCP servers, as `JSON` or @file")
	set.StringSliceVar(&f.DisabledServers, "disable-mcp-server", nil, "go without these MCP `servers`; * is all")
	set.BoolVar(&f.Trusted, "trust-folder", false,
		"run the repository's hooks and MCP servers, and obey its skills' allowed-tools")
	set.BoolVar(&f.NoHooks, "no-hooks", false, "go without the repository's hooks")
	set.BoolVar(&f.NoInstructions, "no-custom-instructions", false, "go without the repository's instruction files")
	set.StringSliceVar(&f.SecretVariables, "secret-env-vars", nil,
		"keep these `variables` from commands, and mask their values")
	set.StringSliceVar(&f.PassVariables, "pass-env-vars", nil,
		"give commands these `variables`, though they look secret")

	set.BoolVar(&f.Autopilot, "autopilot", false, "go on until the model calls task_complete")
	set.IntVar(&f.MaxContinues, "max-autopilot-continues", 5, "how often autopilot may urge the model on")
	set.IntVar(&f.Limits.Turns, "max-turns", agent.DefaultMaxTurns, "end the run after this many turns")
	set.DurationVar(&f.Limits.Time, "max-time", 0, "end the run after this long, such as 20m")
	set.Int64Var(&f.Limits.Tokens, "max-tokens", 0, "end the run after this many tokens, cached ones included")

	set.StringVar(&f.format, "output-format", "text", "text, or json for one event on each line")
	set.StringVar(&f.Share, "share", "", "write a Markdown transcript to this `path`")
	set.Lookup("share").NoOptDefVal = local.ShareByDefault
	set.StringVar(&f.Resume, "resume", "", "go on with the session that has this `ID`")
	set.BoolVar(&f.Continue, "continue", false, "go on with this directory's newest session")

	// Scripts written for Copilot CLI pass these flags to switch off features that Handoff lacks. They are ignored.
	for _, name := range []string{"no-color", "no-auto-update", "disable-builtin-mcps"} {
		set.Bool(name, false, "")
		set.Lookup(name).Hidden = true
	}
	for _, name := range []string{"log-level", "stream"} {
		set.String(name, "", "")
		set.Lookup(name).Hidden = true
	}
}
