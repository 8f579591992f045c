package sdkserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/agent/tool"
)

// grants are the approvals that last until the session ends. The agent asks one question at a time, so
// grants needs no lock.
type grants struct {
	// policy checks the paths, URLs and options of a call, so that approving a command does not approve
	// more than its name says.
	policy permission.Policy
	// approved holds keys such as "shell:git", "mcp:server/tool" and "custom:tool".
	approved []string
	readable []string
}

// approval is the scope of a grant.
type approval struct {
	Kind, ServerName, ToolName string
	CommandIdentifiers         []string
}

func (g *grants) setDirs(root string, others []string) {
	g.policy = permission.Policy{Root: root, Home: os.Getenv("HOME")}
	for _, dir := range others {
		g.policy.Dirs = append(g.policy.Dirs, tool.Absolute(root, dir))
	}
}

// add remembers the approval in a decision for the remainder of the session.
func (g *grants) add(d decision, r request) error {
	if len(d.Directories) > 0 {
		g.readable = append(g.readable, d.Directories...)
		return nil
	}
	if d.Domain != "" {
		if err := g.allow("url(" + d.Domain + ")"); err != nil || d.Approval == nil {
			return err
		}
	}
	scope := scopeOf(r)
	if d.Approval != nil {
		scope = approval{}
		if json.Unmarshal(d.Approval, &scope) != nil {
			return errors.New("its scope is not an approval")
		}
	}
	switch scope.Kind {
	case "commands":
		for _, name := range scope.CommandIdentifiers {
			if err := g.allow("shell(" + name + ":*)"); err != nil {
				return err
			}
			program, _, _ := strings.Cut(name, " ") // The policy rule checks any subcommand.
			g.approved = append(g.approved, "shell:"+program)
		}
	case permission.Read:
		g.readable = slices.Concat(g.readable, g.policy.Dirs, []string{g.policy.Root})
	case permission.Write:
		return g.allow(permission.Write)
	case permission.URL:
		address, err := url.Parse(tool.FetchedURL(r.Arguments))
		if err != nil {
			return err
		}
		return g.allow("url(" + address.Scheme + "://" + address.Host + ")")
	case permission.MCP:
		g.approved = append(g.approved, "mcp:"+scope.ServerName+"/"+scope.ToolName)
	case customTool:
		g.approved = append(g.approved, "custom:"+scope.ToolName)
	default:
		return fmt.Errorf("an approval of the kind %q cannot be remembered", scope.Kind)
	}
	return nil
}

// scopeOf returns the scope of an approval for which the client gave none: calls like the requested one.
func scopeOf(r request) approval {
	scope := approval{Kind: r.Kind, ServerName: r.Server, ToolName: r.Tool}
	for _, command := range r.shell.Commands {
		scope.Kind = "commands"
		scope.CommandIdentifiers = append(scope.CommandIdentifiers, command.Name)
	}
	return scope
}

func (g *grants) allow(rule string) error {
	patterns, err := permission.Parse(rule)
	g.policy.Allow = append(g.policy.Allow, patterns...)
	return err
}

func (g *grants) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(g.approved, name) })
}

// cover reports whether earlier approvals cover a call. They never cover a call that a hook asks about.
func (g *grants) cover(ctx context.Context, r request) bool {
	allowedBy := func(policy permission.Policy) bool {
		decided, err := policy.Decide(ctx, permission.Request{Tool: r.Tool, Arguments: r.Arguments})
		return err == nil && decided.Verdict == permission.Allowed
	}
	switch r.Kind {
	case permission.Shell:
		isNew := func(command permission.Command) bool {
			program, _, _ := strings.Cut(command.Name, " ")
			return !g.has("shell:" + program)
		}
		return !slices.ContainsFunc(r.shell.Commands, isNew) && allowedBy(g.policy)
	case permission.Read:
		path := resolved(commonPath(g.policy.Root, tool.Paths(r.Tool, r.Arguments)))
		return slices.ContainsFunc(g.readable,
			func(dir string) bool { return contains(resolved(tool.Absolute(g.policy.Root, dir)), path) })
	case permission.Write, permission.URL:
		return allowedBy(g.policy)
	case permission.MCP:
		server := "mcp:" + r.Server + "/"
		return g.has(server, server+r.Tool, server+r.ServerTool)
	case customTool:
		return g.has("custom:" + r.Tool)
	}
	return false
}

// commonPath returns the path that a call reads. For several paths it follows their symlinks, and returns the deepest
// directory that contains them all.
func commonPath(root string, paths []string) string {
	if len(paths) <= 1 {
		return tool.Absolute(root, strings.Join(paths, ""))
	}
	common := resolved(tool.Absolute(root, paths[0]))
	for _, path := range paths {
		path = resolved(tool.Absolute(root, path))
		for !contains(common, path) {
			common = filepath.Dir(common)
		}
	}
	return common
}

func contains(dir, path string) bool {
	_, inside := tool.Within(dir, path)
	return inside
}

// resolved follows the symlinks in a path, which need not exist. On failure it returns "/", which only an approval of
// the whole file system covers.
func resolved(path string) string {
	if targets, err := permission.ResolveLocally(context.Background(), []string{path}); err == nil {
		return targets[0]
	}
	return "/"
}
