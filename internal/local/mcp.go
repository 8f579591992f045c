package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/secret"
)

// NewMCPPool returns a pool whose servers run on this machine, in dir. They get the scrubbed
// environment, and whichever variables their configuration names.
func NewMCPPool(env Environment, dir string) *mcp.Pool {
	return &mcp.Pool{
		Redact: secret.Masker(env.Secrets...),
		Prepare: func(_ context.Context, server repoconfig.MCPServer) (mcp.Spec, error) {
			expanded := server.Expand(lookUpVariable, repositoryTop(dir))
			if len(expanded.Unresolved) > 0 {
				return mcp.Spec{}, fmt.Errorf("these variables are not set: %s",
					strings.Join(expanded.Unresolved, ", "))
			}
			return mcp.Spec{Config: expanded.Server, Spawn: mcp.SpawnLocally(env.Visible, dir)}, nil
		},
	}
}

func lookUpVariable(name string) (value string, isSecret, found bool) {
	value, found = os.LookupEnv(name)
	return value, false, found
}

// configureMCP sets up the repository's MCP servers and those from the command line. The command line wins
// when names clash.
func (r *run) configureMCP() error {
	var extra []repoconfig.MCPServer
	for _, given := range r.MCPConfigs {
		servers, err := r.readMCPConfig(given)
		if err != nil {
			return err
		}
		extra = append(extra, servers...)
	}
	repo := r.config.Repo
	ofRepo := r.enabled(repo.MCPServers)
	named := ofRepo
	for i := range repo.Profiles {
		profile := &repo.Profiles[i]
		profile.MCPServers = r.enabled(profile.MCPServers)
		if profile.Infer {
			named = append(slices.Clip(named), profile.MCPServers...)
		}
	}
	if profile := r.config.Profile; profile != nil {
		profile.MCPServers = r.enabled(profile.MCPServers)
		named = append(slices.Clip(named), profile.MCPServers...)
	}
	if len(named) > 0 && !r.Trusted {
		return fmt.Errorf("%s sets up the MCP server %q, which can run programs and read your environment. "+
			"Pass --trust-folder to use it, or --disable-mcp-server to go without", named[0].File, named[0].Name)
	}
	r.env.Secrets = append(r.env.Secrets, ServerSecrets(slices.Concat(named, extra))...)
	r.out.mask = secret.Masker(r.env.Secrets...)
	r.config.Redact = r.out.mask
	r.config.MCP = NewMCPPool(r.env, r.Dir)
	r.config.MCP.Configured = append(ofRepo, r.enabled(extra)...)
	return nil
}

func (r *run) enabled(servers []repoconfig.MCPServer) []repoconfig.MCPServer {
	return EnabledServers(servers, r.DisabledServers)
}

// EnabledServers returns a copy of servers without the disabled ones. "*" disables them all.
func EnabledServers(servers []repoconfig.MCPServer, disabled []string) []repoconfig.MCPServer {
	return slices.DeleteFunc(slices.Clone(servers), func(s repoconfig.MCPServer) bool {
		return slices.Contains(disabled, s.Name) || slices.Contains(disabled, "*")
	})
}

func (r *run) readMCPConfig(given string) (_ []repoconfig.MCPServer, err error) {
	name := "--additional-mcp-config"
	data := []byte(given)
	if path, isFile := strings.CutPrefix(given, "@"); isFile {
		name = path
		data, err = os.ReadFile(tool.Absolute(r.Dir, path))
		if err != nil {
			return nil, fmt.Errorf("--additional-mcp-config: %w", err)
		}
	}
	servers, problems := repoconfig.ParseMCP(name, data)
	for _, problem := range problems {
		if problem.Severity == repoconfig.Error {
			return nil, errors.New(problem.String())
		}
	}
	return servers, nil
}
