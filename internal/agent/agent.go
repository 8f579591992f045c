// Package agent is the loop between a model and its tools. Its only state is the event log,
// so any process that has the log can carry on, with its sub-agents and its open questions.
package agent

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/repoconfig"
)

// Executor runs the built-in tools where the files are. An error is a fault that ends the run.
type Executor interface {
	Run(ctx context.Context, call tool.Call, onOutput func(string)) (tool.Result, error)
}

// Log is where a run's events go, and where its messages come from. It is safe for concurrent use.
type Log interface {
	// Record queues durable events in order. It never waits for a checkpoint.
	Record(events ...event.Event)
	// Checkpoint queues the files' state with the event that ends or pauses a turn, during the main
	// agent's given turn. wrote means that the work tree may have changed since the last one.
	Checkpoint(turn int, wrote bool, end event.Event)
	// Flush returns when everything queued is durable.
	Flush(ctx context.Context) error
	// Stream shows an ephemeral event to whoever is watching.
	Stream(e event.Event)
	// Inbox takes the new user.message events, which it has already stored.
	Inbox(ctx context.Context) ([]event.Event, error)
}

// HostTool is a tool that runs in the caller's process. An error is a fault that ends the run.
type HostTool struct {
	Definition tool.Definition
	Run        func(context.Context, model.ToolCall) (tool.Result, error)
	// Shared tools are a client's own, for any agent that may see them. Others are the main agent's alone.
	Shared bool
	// Replaces lets it take the name of a built-in tool.
	Replaces bool
}

// ToolID says what a tool is, for deciding who may see it.
type ToolID struct {
	// Source is BuiltIn, FromMCP or Custom.
	Source string
	// Name is the one that the model sees.
	Name               string
	Server, ServerTool string
}

// Where a tool comes from.
const (
	BuiltIn = "builtin"
	FromMCP = "mcp"
	Custom  = "custom"
)

// ErrUnanswered is what Config.Ask returns to end the run until a person has answered.
var ErrUnanswered = errors.New("nobody has answered yet")

// Config is what one run needs. Only Models, Executor, Log and Root are required.
type Config struct {
	// Models are those that a profile may pick. The first serves where none is picked.
	Models    []Model
	Executor  Executor
	Log       Log
	HostTools []HostTool
	// Root is the working directory as the model sees it. Subdir is its place in the repository, if not the top.
	Root, Subdir string

	// Repo holds the profiles, skills and instructions. Profile is the main agent's, if it has one.
	Repo           *repoconfig.Config
	Profile        *repoconfig.Profile
	NoInstructions bool
	// Offer says whether any agent may see a tool, and OfferMain whether the main one may, if it has no profile.
	Offer, OfferMain func(ToolID) bool
	// MCP holds the servers. The caller closes it. SaveImage keeps an image from one, and returns its ID.
	MCP *mcp.Pool
	// MCPMeta, if set, chooses the _meta of each call to an MCP tool.
	MCPMeta   func(context.Context, ToolID, model.ToolCall) (map[string]any, error)
	SaveImage func(ctx context.Context, mime string, data []byte) (string, error)
	// Policy judges each call. With none, every call is allowed.
	Policy *permission.Policy
	Hooks  *hook.Runner
	// Ask puts a question to a person. With none there is no ask_user, and what needs approval is refused.
	Ask func(context.Context, event.Question) (event.Answer, error)

	// OnDenied hears of each call that a profile, a hook, a rule or a person has refused.
	OnDenied func(ctx context.Context, call model.ToolCall, reason string)

	// HasMessage reports whether a person's message waits in the inbox. If so, the rest of a reply's calls give way to it.
	HasMessage func(context.Context) (bool, error)

	// Briefing tells every agent of its surroundings, and Reporting the main one what its answer is for.
	// Changing either between runs costs the prompt cache.
	Briefing, Reporting string
	// System may change the main agent's system prompt.
	System func(standard string) string
	// ResumeNotice is what an agent is told first if it has replied before, such as what is gone since.
	ResumeNotice string
	// UndoesTurns means that the files are those of the log's last checkpoint, whatever happened after it.
	UndoesTurns bool
	// Planning refuses the tools that edit, and those of MCP servers that do not only read. The answer is
	// then a plan, which no stop hook judges. What the shell changes is for the caller to throw away.
	Planning bool
	// Autopilot has the model go on until it calls task_complete, up to MaxContinues times.
	Autopilot    bool
	MaxContinues int
	Limits       Limits
	Meter        Meter

	// Redact removes secrets from what tools return, before the log and the model see it.
	Redact func(string) string
	// Backoff gives the wait after a model call has failed that many times in a row.
	// asked is the wait that the provider asked for, if any.
	Backoff func(failures int, asked time.Duration) time.Duration
}

// Outcome is how a run ended: with an answer, at a limit, or waiting.
type Outcome struct {
	// Answer is the model's final message.
	Answer string
	// Blocked says why the answer does not mean that the task is done: the model said so, or a stop hook was overruled.
	Blocked string
	// Refused is the reason of a refused call that no agent found a way around.
	Refused string
	// Limit is a sentence that says which limit ended the run before an answer.
	Limit string
	// Waiting is the question that must be answered before the next run can go on.
	Waiting *event.Question
}

// Run continues the conversation in history until the model answers, a limit is reached or a person
// is needed. After an error the last turn may be unfinished.
func Run(ctx context.Context, cfg Config, history []event.Event) (Outcome, error) {
	return Resume(ctx, cfg, HistoryOf(history))
}

// Resume is Run for a log that is too long to hold.
func Resume(ctx context.Context, cfg Config, history *History) (Outcome, error) {
	t := newTeam(cfg, history)
	main, err := t.newMain()
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := main.loop(ctx)
	return main.end(ctx, outcome, err)
}
