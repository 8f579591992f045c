package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdkmcp "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/plainjson"
)

// The toolsets of the built-in MCP server.
var (
	DefaultToolsets  = []string{"repos", "issues", "pull_requests"}
	OptionalToolsets = []string{"actions", "code_security", "secret_protection"}
)

const (
	// textBudget is the bytes of prose, code or patches that the items of one result share.
	textBudget    = 48_000
	largestResult = 2 * textBudget
)

// mcpTool has the name and the arguments of its counterpart in GitHub's own MCP server.
type mcpTool struct {
	name, description string
	params            []param
	run               func(context.Context, *toolCall) (result, error)
}

// result is a tool's answer, as JSON. Its "text", if any, follows as it is, free of JSON's escapes.
type result = map[string]any

func toolsOf(toolset string) []mcpTool {
	switch toolset {
	case "repos":
		return repoTools()
	case "issues":
		return issueTools()
	case "pull_requests":
		return pullTools()
	case "actions":
		return actionsTools()
	case "code_security":
		return codeSecurityTools()
	case "secret_protection":
		return secretProtectionTools()
	}
	return nil
}

// MCPServer returns a server whose tools read repo and nothing else. It sends no request.
// Like GitHub's own server, it ignores a toolset that it does not know.
// It calls onOutsider before it gives out text by someone without write access, and gives none if that fails.
func (c *Client) MCPServer(repo string, extraToolsets []string, onOutsider func(context.Context) error) *sdkmcp.Server {
	server := sdkmcp.NewServer(&sdkmcp.Implementation{Name: "github", Version: "1"}, &sdkmcp.ServerOptions{
		Instructions: "Read-only access to " + repo + " on GitHub. No other repository can be read.",
	})
	for _, toolset := range slices.Concat(DefaultToolsets, extraToolsets) {
		for _, tool := range toolsOf(toolset) {
			tool.params = append(tool.params, stringParam("owner", ""), stringParam("repo", "Optional: always "+repo))
			server.AddTool(&sdkmcp.Tool{
				Name: tool.name, Description: tool.description, InputSchema: inputSchema(tool.params),
				Annotations: &sdkmcp.ToolAnnotations{ReadOnlyHint: true},
			}, func(ctx context.Context, req *sdkmcp.CallToolRequest) (*sdkmcp.CallToolResult, error) {
				text, err := c.callTool(ctx, repo, tool, req.Params.Arguments, onOutsider)
				if err != nil {
					text = explain(err)
				}
				return &sdkmcp.CallToolResult{
					IsError: err != nil,
					Content: []sdkmcp.Content{&sdkmcp.TextContent{Text: text}},
				}, nil
			})
		}
	}
	return server
}

func (c *Client) callTool(
	ctx context.Context, repo string, tool mcpTool, raw json.RawMessage, onOutsider func(context.Context) error,
) (string, error) {
	r, err := c.in(repo)
	if err != nil {
		return "", err
	}
	call := &toolCall{repoClient: r, args: map[string]string{}}
	if err := call.readArguments(tool.params, raw); err != nil {
		return "", err
	}
	for argument, only := range map[string]string{"owner": r.owner, "repo": r.name} {
		if given := call.args[argument]; given != "" && !strings.EqualFold(given, only) &&
			!strings.EqualFold(given, repo) {
			return "", call.elsewhere()
		}
	}
	answer, err := tool.run(ctx, call)
	if err != nil {
		return "", err
	}
	text, err := render(answer, call.notes)
	if err != nil {
		return "", err
	}
	outsider, err := call.showsOutsider(ctx)
	if err == nil && outsider {
		err = onOutsider(ctx)
	}
	return text, err
}

func render(answer result, notes []string) (string, error) {
	if len(notes) > 0 {
		answer["note"] = strings.Join(notes, " ")
	}
	text, _ := answer["text"].(string)
	delete(answer, "text")
	encoded, err := plainjson.Marshal(answer)
	if err != nil {
		return "", err
	}
	if len(encoded)+len(text) > largestResult {
		return "", errors.New("the result is too large: ask for less, with a smaller perPage")
	}
	return string(encoded) + "\n" + text, nil
}

// explain adds to an error what the model can use: how long to wait, or what a person has to grant.
func explain(err error) string {
	switch f := fault.Of(err); {
	case f.RetryAfter > 0:
		return fmt.Sprintf("%s. Try again in %.0f seconds.", err, f.RetryAfter.Seconds())
	case unavailable(err):
		return err.Error() + ". " + f.Fix
	}
	return err.Error()
}
