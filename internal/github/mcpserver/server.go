// Package mcpserver is the built-in GitHub MCP server. Its tools give an agent read-only access to one repository.
package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdkmcp "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/plainjson"
)

// The toolsets that the server always offers, and those that a repository can switch on.
var (
	DefaultToolsets  = []string{"repos", "issues", "pull_requests"}
	OptionalToolsets = []string{"actions", "code_security", "secret_protection"}
)

const (
	// textBudget is how many bytes of prose, code or patches one result may hold, shared between its items.
	textBudget    = 48_000
	largestResult = 2 * textBudget
)

// toolSpec is an MCP tool. It has the same name and arguments as its counterpart in GitHub's own MCP server.
type toolSpec struct {
	name, description string
	params            []param
	run               func(context.Context, *toolCall) (result, error)
}

// result is a tool's output, which is sent as JSON. The value of the key "text" is printed after the JSON instead, so
// that the model reads code and logs without JSON's escapes.
type result = map[string]any

func toolsOf(toolset string) []toolSpec {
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

// Task is what the server needs of the task that it serves.
type Task struct {
	// HasCommit reports whether a commit is known to come from one of the repository's own branches or tags.
	HasCommit func(ctx context.Context, id string) bool
	// OnOutsider is called before a tool returns text written by someone without write access. If it fails, the tool
	// fails too and the text is withheld.
	OnOutsider func(context.Context) error
}

// New returns a server whose tools read repo and no other repository. It sends no request. Like GitHub's own server, it
// ignores a toolset that it does not know.
func New(client *github.Client, repo string, extraToolsets []string, task Task) *sdkmcp.Server {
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
				text, err := callTool(ctx, client, repo, tool, req.Params.Arguments, task)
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

// callTool checks a call's arguments, runs the tool and returns its output as text.
func callTool(
	ctx context.Context, client *github.Client, repo string, tool toolSpec, raw json.RawMessage, task Task,
) (string, error) {
	reader, err := client.Reader(repo)
	if err != nil {
		return "", err
	}
	call := &toolCall{client: client, reader: reader, repo: repo, args: map[string]string{}}
	if err := call.readArguments(tool.params, raw); err != nil {
		return "", err
	}
	owner, name, _ := strings.Cut(repo, "/")
	for argument, only := range map[string]string{"owner": owner, "repo": name} {
		given := call.args[argument]
		if given != "" && !strings.EqualFold(given, only) && !strings.EqualFold(given, repo) {
			return "", call.otherRepoError()
		}
	}
	response, err := tool.run(ctx, call)
	if err != nil {
		return "", err
	}
	text, err := render(response, call.notes)
	if err != nil {
		return "", err
	}
	outsider, err := call.showsOutsider(ctx, task)
	if err != nil || !outsider {
		return text, err
	}
	return text, task.OnOutsider(ctx)
}

// render formats a result as a line of JSON that includes the notes, followed by the result's plain text.
func render(response result, notes []string) (string, error) {
	if len(notes) > 0 {
		response["note"] = strings.Join(notes, " ")
	}
	text, _ := response["text"].(string)
	delete(response, "text")
	encoded, err := plainjson.Marshal(response)
	if err != nil {
		return "", err
	}
	if len(encoded)+len(text) > largestResult {
		return "", errors.New("the result is too large: ask for less, with a smaller perPage")
	}
	return string(encoded) + "\n" + text, nil
}

// explain returns an error's text with what the model can act on: how long to wait, or which access a person must
// grant.
func explain(err error) string {
	switch f := fault.Of(err); {
	case f.RetryAfter > 0:
		return fmt.Sprintf("%s. Try again in %.0f seconds.", err, f.RetryAfter.Seconds())
	case github.IsUnavailable(err):
		return err.Error() + ". " + f.Fix
	}
	return err.Error()
}
