package admin

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const (
	// registryTimeout is how long a page waits for a registry.
	registryTimeout = 10 * time.Second
	builtIn         = "built-in"
)

// ServerReview says whether an MCP server would be allowed and could start, if a task started now.
type ServerReview struct {
	Name string
	// Type is local, http, sse or built-in.
	Type     string
	Decision policy.Decision
	// Missing names the secrets and variables that it needs and the repository lacks.
	Missing []string
}

// ReviewServers returns a review of each built-in server, and of each server in a repository's settings.
func (s *Repositories) ReviewServers(ctx context.Context, repo store.Repository) ([]ServerReview, error) {
	servers := []repoconfig.MCPServer{{Name: "playwright", Type: builtIn}}
	if repo.OnGitHub() {
		servers = append(servers, repoconfig.MCPServer{Name: "github", Type: builtIn})
	}
	if repo.MCPConfiguration != "" {
		configured, _ := repoconfig.ParseMCP("", []byte(repo.MCPConfiguration)) // It was validated on saving.
		servers = append(servers, configured...)
	}
	servers = repoconfig.MergeMCP(servers)
	stack, err := s.Settings.Policy(ctx, repo)
	if err != nil {
		return nil, err
	}
	values, err := s.Settings.Values(ctx, repo)
	if err != nil {
		return nil, err
	}
	lookup := settings.MCPLookup(values)
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	reviews := make([]ServerReview, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() {
			expanded := server.Expand(lookup, sandbox.WorkDir)
			decision := stack.Server(settings.PolicySubject(expanded, server.Type == builtIn),
				s.Settings.RegistryLists(ctx))
			reviews[i] = ServerReview{
				Name:     server.Name,
				Type:     server.Type,
				Decision: decision,
				Missing:  expanded.Unresolved,
			}
			if _, _, found := lookup(settings.GitHubTokenName); !found && needsGitHubToken(server) {
				reviews[i].Missing = append(slices.Clone(expanded.Unresolved), settings.GitHubTokenName)
			}
		})
	}
	asking.Wait()
	return reviews, nil
}

// needsGitHubToken reports whether a remote server replaces the built-in GitHub server, and has no credential of its
// own.
func needsGitHubToken(server repoconfig.MCPServer) bool {
	for name := range server.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	return server.URL != "" && repoconfig.SameMCPServer(server.Name, "github")
}
