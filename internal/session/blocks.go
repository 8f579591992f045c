package session

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/firewall"
)

// Limits on what a sandbox that tries many hosts can add to the log, to a tool result and to a flag.
const (
	maxStoredBlocks = 100
	maxToldBlocks   = 10
	maxCommandBytes = 500
	maxReasonLength = 300
)

// requestSource is the likely sender of a network request. The proxy cannot see processes, so this is a guess from what
// was running at the time.
type requestSource struct{ source, command string }

var bySetup = requestSource{source: "the setup steps"}

// blockWatch stores the firewall's blocks, and keeps them for the model's next result.
type blockWatch struct {
	mask  func(string) string
	store func(event.FirewallBlocked)

	mu      sync.Mutex
	running []*requestSource
	// idle is the source of requests that are made while nothing else runs.
	idle   requestSource
	stored map[[2]string]bool
	untold []string
}

func (s *session) watchBlocks(ctx context.Context) *blockWatch {
	return &blockWatch{
		mask: s.mask, idle: requestSource{source: "an MCP server or a background process"},
		stored: map[[2]string]bool{},
		store: func(block event.FirewallBlocked) {
			_, err := s.lease.Save(ctx,
				store.Progress{Events: []event.Event{event.New(block)}, Fact: task.RequestBlocked(block)})
			if err != nil && ctx.Err() == nil && !store.Superseded(err) {
				slog.Warn("storing a block by the firewall failed", "task", s.lease.Subject, "error", err)
			}
		},
	}
}

// during attributes the task's network requests to a source until done is called.
func (w *blockWatch) during(who requestSource) (done func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = append(w.running, &who)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.running = slices.DeleteFunc(w.running, func(other *requestSource) bool { return other == &who })
	}
}

func (w *blockWatch) record(r firewall.Request) {
	w.mu.Lock()
	who := w.idle
	if len(w.running) > 0 {
		who = *w.running[len(w.running)-1]
	}
	w.mu.Unlock()
	w.recordFrom(who, r)
}

// recordFrom stores a request that the firewall blocked, and who made it. It runs before the proxy answers, so the task
// has its firewall flag by the time the turn ends.
func (w *blockWatch) recordFrom(who requestSource, r firewall.Request) {
	if r.Allowed {
		return
	}
	block := event.FirewallBlocked{
		Address: w.mask(addressOf(r)),
		Reason:  untrusted.Line(w.mask(r.Reason), maxReasonLength),
		Source:  who.source,
	}
	if w.mask(r.Suggestion) == r.Suggestion {
		block.Rule = r.Suggestion
	}
	if w.mask(r.PrivateRule) == r.PrivateRule {
		block.PrivateRule = r.PrivateRule
	}
	if w.admit(block) {
		block.Command = untrusted.Clip(w.mask(untrusted.Visible(w.mask(who.command))), maxCommandBytes)
		w.store(block)
	}
}

// admit queues a block for the model's next result, and reports whether the log should get it too.
func (w *blockWatch) admit(block event.FirewallBlocked) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	line := fmt.Sprintf("- %s, from %s: %s", block.Address, block.Source, block.Reason)
	if len(w.untold) < maxToldBlocks && !slices.Contains(w.untold, line) {
		w.untold = append(w.untold, line)
	}
	key := [2]string{block.Address, block.Rule}
	if w.stored[key] || len(w.stored) == maxStoredBlocks {
		return false
	}
	w.stored[key] = true
	return true
}

// notice returns the report for a tool's result, where it also tells the model what to do.
func (w *blockWatch) notice() string {
	report := w.report()
	if report == "" {
		return ""
	}
	return report + " Go on without it, or say in your answer that you need it."
}

// report returns a paragraph about the blocks since the last call, or "". Many programs hide the proxy's explanation.
func (w *blockWatch) report() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.untold) == 0 {
		return ""
	}
	lines := strings.Join(w.untold, "\n")
	w.untold = nil
	return "\n\nHandoff's firewall blocked:\n" + lines + "\nTrying again will not help until an admin allows it."
}

// markTold keeps the blocks whose reason a result already gives out of the next notice.
func (w *blockWatch) markTold(result string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.untold = slices.DeleteFunc(w.untold, func(line string) bool {
		_, reason, _ := strings.Cut(line, ": ")
		return strings.Contains(result, reason)
	})
}

// watchedExecutor attributes firewall blocks to the agent's commands, and appends them to the tool results.
type watchedExecutor struct {
	agent.Executor
	blocks *blockWatch
}

func (e watchedExecutor) Run(ctx context.Context, call tool.Call, onOutput func(string)) (tool.Result, error) {
	var arguments struct{ Command string }
	if call.Name == tool.Bash && json.Unmarshal(call.Arguments, &arguments) == nil {
		e.blocks.mu.Lock()
		e.blocks.idle = requestSource{
			"an MCP server or a background process, after the agent's command", arguments.Command,
		}
		e.blocks.mu.Unlock()
		defer e.blocks.during(requestSource{"a background process or the agent's command", arguments.Command})()
	}
	if call.Name == tool.WebFetch {
		defer e.blocks.during(requestSource{"the agent's web_fetch", tool.FetchedURL(call.Arguments)})()
	}
	result, err := e.Executor.Run(ctx, call, onOutput)
	if call.Name == tool.WebFetch {
		e.blocks.markTold(result.Content)
	}
	result.Content += e.blocks.notice()
	return result, err
}
