// Package agent is the loop between a model and its tools. Its only state is the event log, so any process that has the
// log can resume a run, including its sub-agents and its open questions.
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

// Log stores a run's events and supplies its incoming messages. It is safe for concurrent use.
type Log interface {
	// Record queues durable events in order. It never waits for a checkpoint.
	Record(events ...event.Event)
	// Checkpoint queues a snapshot of the files together with end, the event that ends or pauses a turn. turn is the
	// main agent's current turn. wrote means that the work tree may have changed since the previous checkpoint.
	Checkpoint(turn int, wrote bool, end event.Event)
	// Flush returns when everything queued is durable.
	Flush(ctx context.Context) error
	// Stream shows an ephemeral event to whoever is watching.
	Stream(e event.Event)
	// Inbox returns the user.message events that arrived since the last call. The Log has already stored them.
	Inbox(ctx context.Context) ([]event.Event, error)
}

// HostTool is a tool that runs in the caller's process. An error is a fault that ends the run.
type HostTool struct {
	Definition tool.Definition
	Run        func(context.Context, model.ToolCall) (tool.Result, error)
	// Shared offers the tool to every agent whose profile allows it. Otherwise only the main agent gets the tool.
	Shared bool
	// Replaces lets the tool override a built-in tool of the same name.
	Replaces bool
	// Final makes a successful call end the main agent's work, with the result as its answer. Since the agent needs
	// the tool to finish, no profile or filter takes it away.
	Final bool
	// Needed, if set, holds the tool back from the main agent until it reports true. It is asked at the start of a run,
	// and after each new message. Since a message asks for the tool, no profile or filter takes it away.
	Needed func(context.Context) (bool, error)
}

// ToolID identifies a tool for the filters that decide which agents may use it.
type ToolID struct {
	// Source is BuiltIn, FromMCP or Custom.
	Source string
	// Name is the tool's name as the model sees it.
	Name               string
	Server, ServerTool string
}

// The values of ToolID.Source.
const (
	BuiltIn = "builtin"
	FromMCP = "mcp"
	Custom  = "custom"
)

// ErrUnanswered is what Config.Ask returns to end the run until a person has answered.
var ErrUnanswered = errors.New("nobody has answered yet")

// Config is what one run needs. Only Models, Executor, Log and Root are required.
type Config struct {
	// Models lists the models that a profile may choose from. The first is the default.
	Models    []Model
	Executor  Executor
	Log       Log
	HostTools []HostTool
	// Root is the working directory as the model sees it. Subdir is Root's path from the top of the repository.
	Root, Subdir string

	// Repo holds the profiles, skills and instructions. Profile is the main agent's profile, or nil for the default.
	Repo           *repoconfig.Config
	Profile        *repoconfig.Profile
	NoInstructions bool
	// Offer, if set, filters the tools of every agent. OfferMain further filters those of a main agent that
	// has no profile.
	Offer, OfferMain func(ToolID) bool
	// MCP holds the MCP servers, and the caller closes it.
	MCP *mcp.Pool
	// MCPMeta, if set, chooses the _meta of each call to an MCP tool.
	MCPMeta func(context.Context, ToolID, model.ToolCall) (map[string]any, error)
	// CheckAnswer, if set, returns what the main agent should correct in its final answer, or "".
	// The agent is told once for each request.
	CheckAnswer func(ctx context.Context, answer string) (string, error)
	// SaveAttachment stores a file, such as an image that a tool returned, and returns its ID. LoadAttachment returns
	// such a file, or one that came with a message. If there is none with the ID, its error wraps fs.ErrNotExist.
	SaveAttachment func(ctx context.Context, mime string, data []byte) (string, error)
	LoadAttachment func(ctx context.Context, id string) ([]byte, error)
	// Policy decides whether each call may run. If it is nil, every call is allowed.
	Policy *permission.Policy
	// TrustsSkills lets the allowed-tools of a skill in use approve a call that no rule covers.
	TrustsSkills bool
	Hooks        *hook.Runner
	// Ask puts a question to a person. If it is nil, the ask_user tool is not offered and calls that need
	// approval are refused.
	Ask func(context.Context, event.Question) (event.Answer, error)

	// OnDenied is called for each call that a profile, a hook, a rule or a person refuses.
	OnDenied func(ctx context.Context, call model.ToolCall, reason string)

	// HasMessage reports whether a person's message is waiting in the inbox. If so, the current reply's
	// remaining calls are skipped.
	HasMessage func(context.Context) (bool, error)

	// Briefing describes the environment in every agent's system prompt. Reporting tells the main agent how its answer
	// will be used. Changing either between runs invalidates the prompt cache.
	Briefing, Reporting string
	// Surroundings adds the date, the platform, the toolchains and the top-level files to the first message.
	Surroundings bool
	// BasePrompt, if set, replaces the start of the system prompt, which says what the agent is and how it works.
	BasePrompt string
	// System may change the main agent's system prompt.
	System func(standard string) string
	// ResumeNotice is given to an agent that has replied in an earlier run, for example to say that its
	// background processes are gone.
	ResumeNotice string
	// UndoesTurns means that the caller restored the files to the log's last checkpoint before this run, so
	// changes by later calls are gone.
	UndoesTurns bool
	// Planning refuses the editing tools, and MCP tools that are not read-only. The final answer is then a plan, and
	// stop hooks do not run on it. The shell still works, so the caller must discard any changes to files.
	Planning bool
	// Autopilot tells the model to continue, up to MaxContinues times, until it calls task_complete.
	Autopilot    bool
	MaxContinues int
	Limits       Limits
	Meter        Meter

	// Redact removes secrets from what tools return, before the log and the model see it.
	Redact func(string) string
	// Backoff returns how long to wait after the given number of consecutive failed model calls. asked is the wait that
	// the provider requested, if any.
	Backoff func(failures int, asked time.Duration) time.Duration

	// forEngine means that an engine works in place of the loop.
	forEngine bool
}

// Outcome is how a run ended: with an answer, at a limit, or waiting.
type Outcome struct {
	// Answer is the model's final message.
	Answer string
	// Blocked says why the task is not done despite the answer: the model reported a block, or a stop hook
	// was overruled.
	Blocked string
	// Refused is the reason given for a refused call, if no agent then found an allowed alternative.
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

// Resume is Run for a caller that has already replayed the log, as with Replay.
func Resume(ctx context.Context, cfg Config, history *History) (Outcome, error) {
	t := newTeam(cfg, history)
	main, err := t.newMain()
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := main.loop(ctx)
	return main.end(ctx, outcome, err)
}
