package session

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
)

const lessonNotice = "If this feedback teaches something that later tasks in this repository should know, " +
	"call store_memory with it once you have made the change."

var storeMemory = tool.Definition{
	Name:        "store_memory",
	Description: "Propose a lasting, non-obvious fact about this repository for later tasks. Cite path:line.",
	Schema: json.RawMessage(`{"type":"object","required":["fact","citations"],"properties":{` +
		`"fact":{"type":"string"},"citations":{"type":"array","items":{"type":"string"}}}}`),
	ReadOnly: true,
}

// addMemory gives the agent the facts that Handoff remembers, and the tool that proposes more.
func (c configurer) addMemory(ctx context.Context, cfg *agent.Config) error {
	s := c.session
	isOn, err := s.hasMemory(ctx)
	if err != nil {
		return err
	}
	facts, err := recaller{s}.forAgent(ctx, isOn)
	if err != nil || !isOn {
		return err
	}
	if facts != "" {
		cfg.Briefing += "\n\n" + facts
	}
	cfg.HostTools = append(cfg.HostTools, agent.HostTool{Definition: storeMemory, Run: proposer{s}.run})
	if hasUnreadFeedback(s.task) && cfg.OffersMain(storeMemory.Name) {
		cfg.ResumeNotice = strings.TrimSpace(cfg.ResumeNotice + "\n\n" + lessonNotice)
	}
	return nil
}

// hasUnreadFeedback reports whether a person has answered work that reached review.
func hasUnreadFeedback(t task.Task) bool {
	return !t.ReadyAt.IsZero() && slices.ContainsFunc(t.Inbox, func(m task.Message) bool {
		return m.Author != "" && m.Text != task.ResolveConflictsRequest
	})
}

// proposer runs the tool store_memory.
type proposer struct{ session *session }

func (p proposer) run(ctx context.Context, call model.ToolCall) (tool.Result, error) {
	var args struct {
		Fact      string
		Citations []string
	}
	isValid := json.Unmarshal(call.Arguments, &args) == nil
	if !isValid {
		return tool.Refuse("Give the fact as a string, and citations as a list of path:line strings."), nil
	}
	isNew, err := p.propose(ctx, args.Fact, args.Citations)
	if refusal, isRefused := errors.AsType[*refuse.InputError](err); isRefused {
		return tool.Refuse("Not stored. %s", refusal.Message), nil
	}
	if !isNew {
		return tool.Result{Content: "That fact is already remembered."}, err
	}
	return tool.Result{Content: "Proposed. Later tasks get it once this one is merged, or a writer accepts it. " +
		"If you edit the cited lines, store it again."}, err
}

func (p proposer) propose(ctx context.Context, fact string, citations []string) (isNew bool, err error) {
	s := p.session
	m := memory.Memory{ID: uuid.NewString()}
	m.Fact, err = memory.CleanFact(fact, s.mask)
	if err != nil {
		return false, err
	}
	for i, citation := range citations {
		citations[i] = strings.TrimPrefix(citation, s.workspace.Root()+"/")
	}
	read := func(name string) ([]byte, error) { return p.read(ctx, name) }
	m.Citations, err = memory.Citer{Read: read, Commit: s.task.Target(), Mask: s.mask}.Cite(citations)
	if err != nil {
		return false, err
	}
	if len(m.Citations) == 0 {
		return false, refuse.Input("citations", "Cite at least one path:line that supports the fact.")
	}
	m.FromReview, err = p.hasHadFeedback(ctx)
	if err != nil {
		return false, err
	}
	return s.lease.Propose(ctx, m)
}

// read returns a file as the agent has it now. It refuses one that no commit would have, such as an ignored file.
func (p proposer) read(ctx context.Context, name string) ([]byte, error) {
	const script = `test -f "./$1" &&
		git --literal-pathspecs ls-files -co --exclude-standard --error-unmatch -- "$1" >/dev/null &&
		head -c "$2" "./$1"`
	const limit = memory.MaxFileBytes + 1
	output, exit, err := p.session.runScript(ctx, limit, nil, script, name, strconv.Itoa(limit))
	if err == nil && exit.Code != 0 {
		err = fs.ErrNotExist
	}
	return output, err
}

// hasHadFeedback reports whether the agent has read a person's message since its work first reached review.
func (p proposer) hasHadFeedback(ctx context.Context) (bool, error) {
	t := p.session.task
	if t.ReadyAt.IsZero() {
		return false, nil
	}
	log, err := p.session.runner.Store.MainEvents(ctx, t.ID, event.UserMessage{}.EventType())
	return slices.ContainsFunc(log, func(e event.Event) bool {
		message, _ := event.As[event.UserMessage](e)
		return message.Source == "" && e.Timestamp.After(t.ReadyAt) && message.Content != task.ResolveConflictsRequest
	}), err
}
