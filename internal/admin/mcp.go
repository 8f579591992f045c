package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/github/mcpserver"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const mcpField = "mcp_configuration"

// mcpDocument is a stored MCP configuration.
type mcpDocument struct {
	Servers map[string]json.RawMessage `json:"mcpServers"`
}

func changeMCP(repo *store.Repository, by store.User, text *string) error {
	if text == nil {
		return nil
	}
	if len(*text) > refuse.MaxDocumentBytes {
		return refuse.TooLarge(mcpField, "An MCP configuration")
	}
	canonical, _, problems := repoconfig.ConvertMCP([]byte(*text))
	if canonical == nil {
		causes := strings.Join(describeProblems(problems, repoconfig.Error), "\n")
		return refuse.Input(mcpField, "The MCP configuration was not saved.\n%s", untrusted.Clip(causes, 4000))
	}
	converted := string(canonical)
	if servers, _ := repoconfig.ParseMCP("", canonical); len(servers) == 0 {
		converted = ""
	}
	// A server may reach a private address only if an instance admin added its URL. Saving a URL that was already
	// there changes nothing about that, whoever saves it.
	known := serverURLs(repo.MCPConfiguration)
	repo.AdminServerURLs = slices.DeleteFunc(serverURLs(converted), func(address string) bool {
		adminAddsIt := access.IsAdmin(by) && !slices.Contains(known, address)
		return !adminAddsIt && !slices.Contains(repo.AdminServerURLs, address)
	})
	repo.MCPConfiguration = converted
	return nil
}

// checkMCPSecrets refuses an MCP configuration that contains the value of a stored secret.
func (s *Repositories) checkMCPSecrets(ctx context.Context, repo store.Repository) error {
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return err
	}
	if secret.InJSON([]byte(repo.MCPConfiguration), mask) {
		return refuse.SecretIn(mcpField, "The MCP configuration")
	}
	return nil
}

func serverURLs(configuration string) (addresses []string) {
	servers, _ := repoconfig.ParseMCP("", []byte(configuration))
	for _, server := range servers {
		if server.URL != "" {
			addresses = append(addresses, server.URL)
		}
	}
	return addresses
}

// MCPNotes says what saving a configuration changes or leaves out.
func MCPNotes(text string) []string {
	_, notes, problems := repoconfig.ConvertMCP([]byte(text))
	return append(notes, describeProblems(problems, repoconfig.Warning)...)
}

func describeProblems(problems []repoconfig.Diagnostic, severity repoconfig.Severity) (lines []string) {
	for _, p := range problems {
		if p.Severity == severity {
			lines = append(lines, fmt.Sprintf("Line %d: %s. %s", max(p.Line, 1), p.Message, p.Fix))
		}
	}
	return lines
}

func changeToolsets(repo *store.Repository, toolsets *[]string) error {
	if toolsets == nil {
		return nil
	}
	for _, name := range *toolsets {
		if !slices.Contains(mcpserver.OptionalToolsets, name) {
			return refuse.Input("github_toolsets",
				"%q is not an optional toolset. Those are %s; the others are always on.", untrusted.Line(name, 60),
				strings.Join(mcpserver.OptionalToolsets, ", "))
		}
	}
	repo.GitHubToolsets = slices.Compact(slices.Sorted(slices.Values(*toolsets)))
	return nil
}

// addServer puts one entry into a repository's MCP configuration.
func addServer(repo *store.Repository, by store.User, key string, entry json.RawMessage) error {
	document := mcpDocument{Servers: map[string]json.RawMessage{}}
	if repo.MCPConfiguration != "" {
		if err := json.Unmarshal([]byte(repo.MCPConfiguration), &document); err != nil {
			return fmt.Errorf("reading the stored MCP configuration: %w", err)
		}
	}
	if document.Servers[key] != nil {
		return refuse.Input("", "%s is already in the configuration. To replace it, remove it there first.", key)
	}
	document.Servers[key] = entry
	edited, err := json.Marshal(document)
	if err != nil {
		return err
	}
	return changeMCP(repo, by, new(string(edited)))
}
