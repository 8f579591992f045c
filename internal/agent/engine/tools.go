package engine

import (
	"context"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/picture"
)

const toolsPath = "/mcp"

// lendTools returns one MCP server with all of the tools that Handoff has for an engine. So the task's servers are
// still started, screened and given their secrets by Handoff.
func lendTools(run context.Context, h *agent.Harness) (http.Handler, error) {
	tools, err := h.Tools(run)
	if err != nil {
		return nil, err
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "handoff", Version: "1"}, nil)
	handle := func(_ context.Context, request *sdk.CallToolRequest) (answer *sdk.CallToolResult, err error) {
		err = fault.CatchPanic(func() (err error) {
			answer, err = callTool(
				run,
				h,
				model.ToolCall{Name: request.Params.Name, Arguments: request.Params.Arguments},
			)
			return err
		})
		return answer, err
	}
	for _, t := range tools {
		server.AddTool(&sdk.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema}, handle)
	}
	options := &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true}
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options)
	return http.MaxBytesHandler(handler, maxRequestBytes), nil
}

func callTool(ctx context.Context, h *agent.Harness, call model.ToolCall) (*sdk.CallToolResult, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result, err := h.Call(ctx, call)
	answer := &sdk.CallToolResult{
		IsError: result.Failed,
		Content: []sdk.Content{&sdk.TextContent{Text: result.Content}},
	}
	for _, image := range result.Images {
		if data, info, err := picture.Fit(image.Data); err == nil && !h.Model().Blind {
			answer.Content = append(answer.Content, &sdk.ImageContent{MIMEType: info.MIME, Data: data})
		}
	}
	return answer, err
}
