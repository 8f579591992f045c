package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxTools            = 128
	maxPages            = 200
	maxOmitted          = 20
	maxServerToolName   = 128
	maxDescriptionBytes = 4000
)

// Tool is a tool of a server.
type Tool struct {
	Name        string // As the model sees it.
	ServerTool  string // As the server knows it.
	Description string
	Schema      json.RawMessage
	ReadOnly    bool // As the server claims. Handoff cannot check it.
}

// catalog is a server's usable tools, and the reasons why any others were left out.
type catalog struct {
	tools   []Tool
	omitted []string
	// revision counts the changes to the list since the server started.
	revision int
}

func listTools(
	ctx context.Context, session *sdk.ClientSession, config repoconfig.MCPServer, clean func(string) string,
) (catalog, error) {
	var c catalog
	for cursor, pages := "", 1; ; pages++ {
		page, err := session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if hasCode(err, jsonrpc.CodeMethodNotFound) { // The server has only resources or prompts.
			break
		}
		if err != nil {
			return catalog{}, err
		}
		for _, tool := range page.Tools {
			if config.Offers(tool.Name) {
				c.add(tool, clean)
			}
		}
		if page.NextCursor == "" || page.NextCursor == cursor {
			break
		}
		cursor = page.NextCursor
		if pages == maxPages {
			c.omit(fmt.Sprintf("those after page %d of its list", maxPages))
			break
		}
	}
	c.name(config.Name)
	return c, nil
}

func (c *catalog) omit(what string) {
	if len(c.omitted) < maxOmitted {
		c.omitted = append(c.omitted, what)
	}
}

func (c *catalog) add(tool *sdk.Tool, clean func(string) string) {
	if slices.ContainsFunc(c.tools, func(known Tool) bool { return known.ServerTool == tool.Name }) {
		return
	}
	schema, err := repairSchema(tool.InputSchema, clean)
	switch {
	case tool.Name == "" || untrusted.Line(tool.Name, maxServerToolName) != tool.Name:
		c.omit(fmt.Sprintf("%+.80q: its name is empty, too long or holds hidden characters", tool.Name))
	case err != nil:
		c.omit(tool.Name + ": " + err.Error())
	case len(c.tools) == maxTools:
		c.omit(fmt.Sprintf("%s: a server may offer %d tools, so list the wanted ones in tools", tool.Name, maxTools))
	default:
		c.tools = append(c.tools, Tool{
			ServerTool: tool.Name,
			Description: untrusted.Clip(strings.TrimSpace(clean(cmp.Or(tool.Description, tool.Title))),
				maxDescriptionBytes),
			Schema:   schema,
			ReadOnly: tool.Annotations != nil && tool.Annotations.ReadOnlyHint,
		})
	}
}

// name gives each tool a unique name for the model. It sorts the tools first, so that numeric suffixes do not depend on
// the order of the server's list.
func (c *catalog) name(server string) {
	slices.SortFunc(c.tools, func(a, b Tool) int { return strings.Compare(a.ServerTool, b.ServerTool) })
	taken := map[string]bool{}
	for i, tool := range c.tools {
		name := UniqueName(Prefix(server)+nameForModel(tool.ServerTool), func(name string) bool { return taken[name] })
		c.tools[i].Name = name
		taken[name] = true
	}
	slices.SortFunc(c.tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
}
