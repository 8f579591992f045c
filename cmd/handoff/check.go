package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/local"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/setup"
)

// editorMCPFile is checked for the sake of people who will paste it into the settings page. Agents never load it.
const editorMCPFile = ".vscode/mcp.json"

func checkCommand() *cobra.Command {
	var asJSON, noImage bool
	command := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Report on the agents, skills, instructions, hooks and MCP servers that `handoff run` would load in DIR",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			config, err := checkRepository(dir, !noImage)
			if err != nil {
				return err
			}
			if asJSON {
				err = writeCheckJSON(command.OutOrStdout(), config)
			} else {
				writeCheckText(command.OutOrStdout(), config)
			}
			if err == nil && countDiagnostics(config, repoconfig.Error) > 0 {
				return errReported
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the agents, MCP servers and diagnostics as JSON")
	command.Flags().BoolVar(&noImage, "no-image", false, "check the setup steps for the worker's own toolchains")
	return command
}

func checkRepository(dir string, hasImage bool) (*repoconfig.Config, error) {
	dir, err := directory(dir)
	if err != nil {
		return nil, fmt.Errorf("opening the repository: %w", err)
	}
	repository, err := local.OpenRepository(dir)
	if err != nil {
		return nil, fmt.Errorf("opening the repository: %w", err)
	}
	defer repository.Close()
	config := repository.Config
	config.Diagnostics = append(config.Diagnostics, config.CheckScripts(repository.Files())...)
	files := repoconfig.ListFiles(repository.Files())
	config.Diagnostics = append(config.Diagnostics, config.CheckAgainst(repository.Files(), files)...)
	plan, _ := repoconfig.LoadSetup(repository.Files())
	config.Diagnostics = append(config.Diagnostics, setup.Check(plan, repository.Files(), hasImage)...)
	editorServers, diagnostics := repoconfig.LoadMCP(repository.Files(), editorMCPFile)
	config.MCPServers = append(config.MCPServers, editorServers...)
	for _, diagnostic := range diagnostics {
		diagnostic.Severity = repoconfig.Warning // No agent depends on this file.
		config.Diagnostics = append(config.Diagnostics, diagnostic)
	}
	slices.SortStableFunc(config.Diagnostics, func(a, b repoconfig.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return config, nil
}

// checkedServer is an MCP server as `check` prints it. It omits commands, URLs and values, which can hold secrets.
type checkedServer struct {
	Name  string   `json:"name"`
	Type  string   `json:"type"`
	Tools []string `json:"tools"`
	File  string   `json:"file"`
}

func checkedServers(config *repoconfig.Config) []checkedServer {
	servers := slices.Clone(config.MCPServers)
	for _, profile := range config.Profiles {
		servers = append(servers, profile.MCPServers...)
	}
	checked := []checkedServer{}
	for _, server := range servers {
		if server.Tools == nil {
			server.Tools = []string{"*"}
		}
		checked = append(checked, checkedServer{server.Name, server.Type, server.Tools, server.File})
	}
	return checked
}

func writeCheckJSON(out io.Writer, config *repoconfig.Config) error {
	type checkedAgent struct {
		ID    string   `json:"id"`
		Tools []string `json:"tools"`
	}
	agents := []checkedAgent{}
	for _, profile := range config.Profiles {
		agents = append(agents, checkedAgent{profile.ID, profile.Tools.Names()})
	}
	report := map[string]any{
		"agents":      agents,
		"diagnostics": append([]repoconfig.Diagnostic{}, config.Diagnostics...),
	}
	if servers := checkedServers(config); len(servers) > 0 {
		report["mcp_servers"] = servers
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

func writeCheckText(out io.Writer, config *repoconfig.Config) {
	for _, diagnostic := range config.Diagnostics {
		fmt.Fprintln(out, local.Printable(diagnostic.String()))
	}
	if len(config.Diagnostics) > 0 {
		fmt.Fprintln(out)
	}
	loaded := func(kind, name, detail string) {
		fmt.Fprintf(out, "%-13s%s\n", kind, local.Printable(untrusted.Line(name+": "+detail, 160)))
	}
	for _, profile := range config.Profiles {
		tools := cmp.Or(strings.Join(profile.Tools.Names(), ", "), "no built-in tools")
		if profile.Tools.All() {
			tools = "all tools"
		}
		loaded("agent", profile.ID, tools)
	}
	for _, skill := range config.Skills {
		loaded("skill", skill.Name, skill.Dir)
	}
	instructions := slices.Concat(config.Instructions, config.Scoped)
	for _, instruction := range instructions {
		loaded("instructions", instruction.File, cmp.Or(strings.Join(instruction.ApplyTo, ", "), "always"))
	}
	for _, hook := range config.Hooks {
		loaded("hook", hook.Event, fmt.Sprintf("%s:%d", hook.File, hook.Line))
	}
	for _, server := range checkedServers(config) {
		source := server.File
		if source == editorMCPFile {
			source += " (not loaded: paste it into the settings page)"
		}
		loaded("mcp server", server.Name, fmt.Sprintf("%s, from %s, tools: %s", server.Type, source,
			cmp.Or(strings.Join(server.Tools, ", "), "none")))
	}
	fmt.Fprintf(out, "Agents: %d. Skills: %d. Instruction files: %d. Hooks: %d. Errors: %d. Warnings: %d.\n",
		len(config.Profiles), len(config.Skills), len(instructions), len(config.Hooks),
		countDiagnostics(config, repoconfig.Error), countDiagnostics(config, repoconfig.Warning))
	if len(config.HookFaults) > 0 {
		fmt.Fprintln(out, "A hook that guards tool calls may be missing, so they are denied until it is fixed.")
	}
}

func countDiagnostics(config *repoconfig.Config, severity repoconfig.Severity) int {
	count := 0
	for _, diagnostic := range config.Diagnostics {
		if diagnostic.Severity == severity {
			count++
		}
	}
	return count
}
