package delegate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github/mcpserver"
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

func (s *Service) changeMCP(ctx context.Context, repo *store.Repository, text *string) error {
	if text == nil {
		return nil
	}
	if len(*text) > maxDocumentBytes {
		return tooLarge(mcpField, "An MCP configuration")
	}
	canonical, _, problems := repoconfig.ConvertMCP([]byte(*text))
	if canonical == nil {
		causes := strings.Join(describeProblems(problems, repoconfig.Error), "\n")
		return refuse(mcpField, "The MCP configuration was not saved.\n%s", untrusted.Clip(causes, 4000))
	}
	mask, err := s.Settings.Masker(ctx, *repo)
	if err != nil {
		return err
	}
	converted := string(canonical)
	if secret.InJSON(canonical, mask) {
		return refuseSecretIn(mcpField, "The MCP configuration")
	}
	if servers, _ := repoconfig.ParseMCP("", canonical); len(servers) == 0 {
		converted = ""
	}
	// As with the firewall's rules, an address that stays keeps its standing.
	known := serverURLs(repo.MCPConfiguration)
	repo.AdminServerURLs = slices.DeleteFunc(serverURLs(converted), func(address string) bool {
		return !slices.Contains(repo.AdminServerURLs, address) && (isLimited(ctx) || slices.Contains(known, address))
	})
	repo.MCPConfiguration = converted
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
			return refuse("github_toolsets", "%q is not an optional toolset. Those are %s; the others are always on.",
				untrusted.Line(name, 60), strings.Join(mcpserver.OptionalToolsets, ", "))
		}
	}
	repo.GitHubToolsets = slices.Compact(slices.Sorted(slices.Values(*toolsets)))
	return nil
}

// editServers changes the entries of a repository's stored MCP configuration.
func (s *Service) editServers(
	ctx context.Context, repo store.Repository, edit func(map[string]json.RawMessage) error,
) error {
	document := mcpDocument{Servers: map[string]json.RawMessage{}}
	if repo.MCPConfiguration != "" {
		if err := json.Unmarshal([]byte(repo.MCPConfiguration), &document); err != nil {
			return err
		}
	}
	if err := edit(document.Servers); err != nil {
		return err
	}
	edited, err := json.Marshal(document)
	if err == nil {
		_, err = s.saveRepository(ctx, repo, RepositoryChange{MCPConfiguration: new(string(edited))})
	}
	return err
}
