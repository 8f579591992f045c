package local

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// output is everything that a run prints. Standard output has the answer alone, or the JSON lines.
// A reply is printed only once it is whole, so a stream that was cut leaves nothing behind.
type output struct {
	stdout, stderr io.Writer
	silent, json   bool
	inActions      bool
	mask           func(string) string
	sessionID      string
	started        time.Time

	mu    sync.Mutex
	usage usage
}

func newOutput(o Options, mask func(string) string) *output {
	return &output{
		stdout: o.Stdout, stderr: o.Stderr, silent: o.Silent, json: o.JSON, mask: mask,
		inActions: os.Getenv("GITHUB_ACTIONS") == "true", started: time.Now(),
	}
}

// print writes text that can neither steer a terminal nor command an Actions runner.
func (o *output) print(to io.Writer, text string) {
	text = untrusted.ForTerminal(o.mask(text))
	if o.inActions {
		text = withoutWorkflowCommands(text)
	}
	fmt.Fprintln(to, text)
}

func (o *output) printJSON(value any) {
	line, _ := json.Marshal(value) // Events and results always encode.
	fmt.Fprintln(o.stdout, strings.ReplaceAll(o.mask(string(line)), "##[", `#\u0023[`))
}

func (o *output) warn(text string) {
	if o.inActions {
		o.annotate("warning", "Handoff", text)
	} else {
		o.print(o.stderr, "handoff: warning: "+text)
	}
}

func (o *output) show(e event.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.usage.count(e)
	if o.json {
		o.printJSON(e)
		return
	}
	// Even a silent run says what went wrong.
	event.On(e, func(warning event.SessionWarning) { o.warn(warning.Message) })
	event.On(e, func(report event.MCPServersLoaded) {
		for _, server := range report.Servers {
			if server.Error != "" {
				o.warn("The MCP server " + server.Name + " (" + server.Status + "): " + server.Error)
			}
		}
	})
	if o.silent {
		return
	}
	if line := progressLine(e); line != "" {
		indent := strings.Repeat("  ", depthOf(e))
		o.print(o.stderr, indent+strings.ReplaceAll(line, "\n", "\n"+indent))
	}
}

func depthOf(e event.Event) int {
	if e.AgentID == "" {
		return 0
	}
	return strings.Count(e.AgentID, "/") + 1
}

func progressLine(e event.Event) (line string) {
	event.On(e, func(reply event.AssistantMessage) {
		if len(reply.ToolRequests) > 0 {
			line = strings.TrimSpace(reply.Content)
		}
	})
	event.On(e, func(call event.ToolStart) {
		line = strings.TrimSpace("● " + call.ToolName + " " + untrusted.Line(subjectOf(call.Arguments), 160))
	})
	event.On(e, func(result event.ToolComplete) {
		if result.Error != nil {
			lines := strings.Split(strings.TrimSpace(result.Error.Message), "\n")
			line = "  ✗ " + untrusted.Line(lines[len(lines)-1], 300)
		}
	})
	event.On(e, func(sub event.SubagentStarted) { line = "Sub-agent " + sub.AgentDisplayName })
	event.On(e, func(event.CompactionStart) { line = "Shortening the conversation to fit the model." })
	event.On(e, func(message event.UserMessage) {
		if message.Cause == event.CauseStopHook {
			line = "A stop hook says: " + untrusted.Line(message.Content, 300)
		}
	})
	return line
}

// subjectOf returns what a call is about.
func subjectOf(arguments json.RawMessage) string {
	var a struct{ Command, Pattern, Path, Skill, Question, Description string }
	_ = json.Unmarshal(arguments, &a) // Whatever does not fit stays empty.
	return cmp.Or(a.Command, a.Pattern, a.Path, a.Skill, a.Question, a.Description)
}

// finish reports the result, and returns its exit code.
func (o *output) finish(result Result) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.usage.SessionDurationMs = time.Since(o.started).Milliseconds()
	if o.json {
		o.printJSON(map[string]any{
			"type": "result", "timestamp": time.Now().UTC(), "sessionId": o.sessionID, "exitCode": result.code,
			"outcome": result.label, "message": result.message, "answer": result.answer, "usage": o.usage.forJSON(),
		})
	} else if result.answer != "" {
		o.print(o.stdout, result.answer)
	}
	if !o.silent && !o.json && o.sessionID != "" {
		o.print(o.stderr, fmt.Sprintf("\n%s. Resume with: handoff run --resume %s", o.usage, o.sessionID))
	}
	if o.inActions {
		o.reportToActions(result)
	} else if result.code == Usage {
		o.print(o.stderr, "handoff: "+result.message)
	} else if result.code != Done {
		o.print(o.stderr, "handoff: "+result.label+": "+result.message)
	}
	return result.code
}
