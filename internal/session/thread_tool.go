package session

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/internal/untrusted"
)

// replier runs the tool with which the agent answers a review thread.
type replier struct{ session *session }

func (r replier) tool() agent.HostTool {
	return agent.HostTool{
		Definition: tool.Definition{
			Name:        thread.ReplyTool,
			Description: "Answer a reviewer's numbered thread: say briefly what you changed, or why you did not.",
			Schema: json.RawMessage(`{"type":"object","required":["thread","reply"],"properties":{` +
				`"thread":{"type":"integer"},"reply":{"type":"string"}}}`),
			ReadOnly: true,
		},
		Run:    r.run,
		Needed: r.hasThreads,
	}
}

func (r replier) hasThreads(ctx context.Context) (bool, error) {
	threads, err := r.session.runner.Store.Threads(ctx, r.session.lease.Subject)
	return len(threads) > 0, err
}

func (r replier) run(ctx context.Context, call model.ToolCall) (result tool.Result, err error) {
	var args struct {
		Thread json.Number // Some models put a number in quotes.
		Reply  string
	}
	isValid := json.Unmarshal(call.Arguments, &args) == nil
	number, _ := args.Thread.Int64()
	body := strings.TrimSpace(untrusted.Masked(untrusted.Typed(args.Reply), r.session.mask))
	if !isValid || body == "" || utf8.RuneCountInString(body) > thread.MaxCommentLength {
		return tool.Refuse(
			"Give the thread's number, and a reply of up to %d characters.",
			thread.MaxCommentLength,
		), nil
	}
	err = r.session.lease.EditThreads(ctx, func(threads *thread.List) (none store.ThreadOutcome, _ error) {
		th := threads.Find(int(number))
		if th == nil {
			result = tool.Refuse("There is no thread %d. Use the number in the thread's heading.", number)
			return none, nil
		}
		th.Add(thread.Comment{Source: thread.Agent, Body: body})
		result = tool.Result{Content: "Replied." + stillWaiting(*threads)}
		return none, nil
	})
	return result, err
}

func stillWaiting(threads thread.List) string {
	var numbers []string
	for _, th := range threads {
		if th.AwaitsAgent() {
			numbers = append(numbers, strconv.Itoa(th.Number))
		}
	}
	if len(numbers) == 0 {
		return ""
	}
	return " These threads have no answer yet: " + strings.Join(numbers, ", ") + "."
}
