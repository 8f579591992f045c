package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// arguments holds the arguments of every tool.
type arguments struct {
	URL, Text, TextGone, Key, Button, Function, Filename string
	// Ref is what older versions of Playwright's server call Target.
	Target, Ref                   string
	PromptText                    string
	Accept                        bool
	Values                        []string
	Submit, DoubleClick, FullPage bool
	Width, Height                 int
	Time                          float64
}

func (a arguments) target() string { return cmp.Or(a.Target, a.Ref) }

type handler func(*tab, context.Context, arguments) ([]sdk.Content, error)

type tool struct {
	name, description string
	// required and optional name the tool's entries in schemas.
	required, optional []string
	// readOnly is for a tool that only looks. Such calls may run in any order, so navigating is not one.
	readOnly bool
	// endsDialog is for a tool that may run while a dialog is open. It then gets a tab without a page.
	endsDialog bool
	run        handler
}

var schemas = map[string]object{
	"target":      {"type": "string", "description": "A ref from the snapshot, such as e12, or a CSS selector"},
	"url":         {"type": "string"},
	"text":        {"type": "string"},
	"textGone":    {"type": "string"},
	"key":         {"type": "string", "description": "Such as a, Enter, ArrowDown or Control+a"},
	"button":      {"type": "string", "enum": []string{"left", "right", "middle"}},
	"function":    {"type": "string", "description": "() => ..., or element => ... with a target"},
	"filename":    {"type": "string", "description": "Such as before.png"},
	"values":      {"type": "array", "items": object{"type": "string"}},
	"submit":      {"type": "boolean", "description": "Press Enter afterwards"},
	"accept":      {"type": "boolean"},
	"promptText":  {"type": "string"},
	"doubleClick": {"type": "boolean"},
	"fullPage":    {"type": "boolean"},
	"width":       {"type": "integer"},
	"height":      {"type": "integer"},
	"time":        {"type": "number", "description": "Seconds, at most 30"},
}

var tools = []tool{
	{
		name: "navigate", description: "Load a URL that you serve on localhost. Load it again after an edit.",
		required: []string{"url"}, run: acting((*tab).navigate),
	},
	{name: "navigate_back", description: "Go back one page.", run: acting((*tab).goBack)},
	{
		name: "snapshot", description: "List the page's text and elements, with their refs.", readOnly: true,
		run: telling(func(t *tab, ctx context.Context, _ arguments) (string, error) {
			return t.snapshot(ctx, wholeSnapshotBytes)
		}),
	},
	{
		name: "take_screenshot",
		description: "See the viewport, the full page or one element. " +
			"For a visual change, take one before you edit and one after, under different names.",
		optional: []string{"filename", "fullPage", "target"}, readOnly: true, run: (*tab).screenshot,
	},
	{
		name: "resize", description: "Set the viewport, which starts at 1280 by 720.",
		required: []string{"width", "height"}, run: acting((*tab).resize),
	},
	{
		name: "click", description: "Click an element. A new tab becomes the current one.",
		required: []string{"target"}, optional: []string{"button", "doubleClick"}, run: acting((*tab).click),
	},
	{
		name: "handle_dialog", description: "Answer the open alert, confirm or prompt.", endsDialog: true,
		required: []string{"accept"}, optional: []string{"promptText"}, run: acting((*tab).handleDialog),
	},
	{name: "hover", description: "Point at an element.", required: []string{"target"}, run: acting((*tab).hover)},
	{
		name: "type", description: "Replace a field's text.",
		required: []string{"target", "text"}, optional: []string{"submit"}, run: acting((*tab).typeText),
	},
	{
		name: "select_option", description: "Choose in a select element, by value or label.",
		required: []string{"target", "values"}, run: acting((*tab).selectOption),
	},
	{name: "press_key", description: "Press a key.", required: []string{"key"}, run: acting((*tab).press)},
	{
		name: "wait_for", description: "Wait until a text appears or goes, or for a time.",
		optional: []string{"text", "textGone", "time"}, run: acting((*tab).waitFor),
	},
	{
		name: "evaluate", description: "Run JavaScript in the page, and get its result as JSON.",
		required: []string{"function"}, optional: []string{"target"}, run: telling((*tab).evaluate),
	},
	{
		name: "console_messages", description: "List the console's messages since you navigated.", readOnly: true,
		run: telling(func(t *tab, _ context.Context, _ arguments) (string, error) {
			return t.browser.activity.list(&t.browser.activity.console), nil
		}),
	},
	{
		name: "network_requests", description: "List the page's requests since you navigated.", readOnly: true,
		run: telling(func(t *tab, _ context.Context, _ arguments) (string, error) {
			return t.browser.activity.list(&t.browser.activity.requests), nil
		}),
	},
	{
		name: "close", description: "Close the browser, and forget its cookies.", endsDialog: true,
		run: telling(func(t *tab, _ context.Context, _ arguments) (string, error) {
			t.browser.stop()
			return "Closed.", nil
		}),
	},
}

// telling makes the handler of a tool whose result is text.
func telling(run func(*tab, context.Context, arguments) (string, error)) handler {
	return func(t *tab, ctx context.Context, in arguments) ([]sdk.Content, error) {
		text, err := run(t, ctx, in)
		return []sdk.Content{&sdk.TextContent{Text: text}}, err
	}
}

// acting makes the handler of a tool whose result is the page as the action left it.
func acting(act func(*tab, context.Context, arguments) error) handler {
	return telling(func(t *tab, ctx context.Context, in arguments) (string, error) {
		if err := act(t, ctx, in); err != nil {
			return "", err
		}
		t.browser.activity.touch()
		poll(ctx, requestLimit, t.browser.activity.isQuiet)
		current, err := t.browser.currentTab(ctx)
		if err != nil {
			return "", err
		}
		current.awaitLoad(ctx)
		return current.snapshot(ctx, briefSnapshotBytes)
	})
}

// Server returns the MCP server for the browser. It starts nothing.
func (b *Browser) Server(context.Context) (*sdk.Server, error) {
	server := sdk.NewServer(&sdk.Implementation{Name: "playwright", Version: "1"}, nil)
	for _, t := range tools {
		server.AddTool(t.definition(), func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			content, err := b.run(ctx, t, r.Params.Arguments)
			if err != nil {
				content = []sdk.Content{&sdk.TextContent{Text: err.Error()}}
			}
			return &sdk.CallToolResult{Content: content, IsError: err != nil}, nil
		})
	}
	return server, nil
}

func (b *Browser) run(ctx context.Context, t tool, given json.RawMessage) (content []sdk.Content, err error) {
	var in arguments
	if err := json.Unmarshal(given, &in); err != nil && len(given) > 0 {
		return nil, fmt.Errorf("the arguments do not fit the tool's schema: %w", err)
	}
	err = b.use(ctx, t.endsDialog, func(ctx context.Context, current *tab) (err error) {
		content, err = t.run(current, ctx, in)
		return err
	})
	if opened, ok := errors.AsType[*dialog](err); ok {
		return []sdk.Content{&sdk.TextContent{Text: opened.Error()}}, nil
	}
	return content, err
}

func (t tool) definition() *sdk.Tool {
	properties := object{}
	for _, name := range slices.Concat(t.required, t.optional) {
		properties[name] = schemas[name]
	}
	schema := object{"type": "object", "properties": properties}
	if len(t.required) > 0 {
		schema["required"] = t.required
	}
	return &sdk.Tool{
		Name:        "browser_" + t.name,
		Description: t.description,
		InputSchema: schema,
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.readOnly},
	}
}
