package modeltest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/model"
)

// Step answers one request. ctx ends when the client goes away.
type Step func(ctx context.Context, req Request) Response

// Response is a reply from the model. If Status is set, it is an HTTP error instead, with Text as its message.
type Response struct {
	Text string
	// Calls are sent unchanged, even with arguments that are not JSON. A call without an ID is given one.
	Calls []model.ToolCall
	// Reasoning comes before the text, with a signature in the provider's style. Later requests must send it back.
	Reasoning string
	// InputTokens is the size of the request as the reply reports it. The default is a quarter of its bytes.
	InputTokens int
	// Uncached reports that none of the request was read from the cache.
	Uncached bool
	// Truncated ends the reply as the token limit does.
	Truncated bool
	// Refused ends the reply as the provider's content policy does.
	Refused bool
	// Cut ends the stream after the content, before it says why the reply ended.
	Cut        bool
	Status     int
	RetryAfter time.Duration
	// ContextFull refuses the request as too long for the model, in the provider's words.
	ContextFull bool
}

func (r Response) withCallIDs(req Request) Response {
	r.Calls = slices.Clone(r.Calls)
	for i := range r.Calls {
		r.Calls[i].ID = cmp.Or(r.Calls[i].ID, fmt.Sprintf("call_%d_%d", req.Step, i))
	}
	return r
}

// Args is a JSON object, such as a call's arguments.
type Args = map[string]any

// Reply gives the same response to every request.
func Reply(res Response) Step { return func(context.Context, Request) Response { return res } }

// Say replies with text alone, which ends an agent's run.
func Say(text string) Step { return Reply(Response{Text: text}) }

// Call replies with one tool call.
func Call(name string, arguments Args) Step {
	return Reply(Response{Calls: []model.ToolCall{{Name: name, Arguments: json.RawMessage(encode(arguments))}}})
}

// Bash replies with a call that runs a command.
func Bash(command string) Step { return Call("bash", Args{"command": command}) }

// Together makes one reply of the text and calls of several steps.
func Together(steps ...Step) Step {
	return func(ctx context.Context, req Request) (all Response) {
		for _, step := range steps {
			res := step(ctx, req)
			all.Text += res.Text
			all.Calls = append(all.Calls, res.Calls...)
			all.Reasoning += res.Reasoning
			all.InputTokens = max(all.InputTokens, res.InputTokens)
		}
		return all
	}
}

// Func chooses a step by looking at the request.
func Func(choose func(Request) Step) Step {
	return func(ctx context.Context, req Request) Response { return choose(req)(ctx, req) }
}

// Fail always answers with an HTTP error. See Once.
func Fail(status int) Step { return Reply(Response{Status: status, Text: "scripted failure"}) }

// RateLimit always answers 429 with a Retry-After header. See Once.
func RateLimit(wait time.Duration) Step {
	return Reply(Response{Status: http.StatusTooManyRequests, Text: "scripted rate limit", RetryAfter: wait})
}

// Overflow always refuses the request as too long for the model. See Once.
func Overflow() Step { return Reply(Response{ContextFull: true}) }

// Refuse always declines to answer, on grounds of the content policy.
func Refuse() Step { return Reply(Response{Refused: true}) }

// Once plays first the first time that a conversation reaches this step, and then on every retry.
func Once(first, then Step) Step {
	return Func(func(req Request) Step {
		if req.Try == 0 {
			return first
		}
		return then
	})
}

// Cut streams a step's content and stops without finishing the reply.
func Cut(step Step) Step { return amend(step, func(res *Response) { res.Cut = true }) }

// Truncate plays a step as if the token limit had ended it.
func Truncate(step Step) Step { return amend(step, func(res *Response) { res.Truncated = true }) }

// Think gives a step's reply reasoning.
func Think(reasoning string, step Step) Step {
	return amend(step, func(res *Response) { res.Reasoning = reasoning })
}

// Weigh makes a step's reply report that the request had inputTokens tokens.
func Weigh(inputTokens int, step Step) Step {
	return amend(step, func(res *Response) { res.InputTokens = inputTokens })
}

// Uncached makes a step's reply report that nothing was read from the cache.
func Uncached(step Step) Step { return amend(step, func(res *Response) { res.Uncached = true }) }

func amend(step Step, change func(*Response)) Step {
	return func(ctx context.Context, req Request) Response {
		res := step(ctx, req)
		change(&res)
		return res
	}
}

// Delay waits before it plays a step.
func Delay(d time.Duration, step Step) Step {
	return func(ctx context.Context, req Request) Response {
		pause(ctx, d)
		return step(ctx, req)
	}
}

// Hold keeps requests waiting until it is released, so that a test can act at a known point of a conversation.
type Hold struct {
	reached, released chan struct{}
	reach, release    sync.Once
}

// NewHold returns a hold that has not been released.
func NewHold() *Hold { return &Hold{reached: make(chan struct{}), released: make(chan struct{})} }

// Then plays a step once the hold is released. A request that is cancelled stops waiting.
func (h *Hold) Then(step Step) Step {
	return func(ctx context.Context, req Request) Response {
		h.reach.Do(func() { close(h.reached) })
		select {
		case <-h.released:
			return step(ctx, req)
		case <-ctx.Done():
			return Response{Status: http.StatusServiceUnavailable, Text: "the held request was cancelled"}
		}
	}
}

// Reached closes when the first request arrives at the hold.
func (h *Hold) Reached() <-chan struct{} { return h.reached }

// Release lets waiting and later requests through.
func (h *Hold) Release() { h.release.Do(func() { close(h.released) }) }

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("a script holds a value that is not JSON: %v", err))
	}
	return string(data)
}

// pieces splits text into the deltas of a stream: at least two, if the text is long enough.
func pieces(text string) []string {
	runes := []rune(text)
	var parts []string
	for part := range slices.Chunk(runes, max(1, min(len(runes)/2, 12), len(runes)/50)) {
		parts = append(parts, string(part))
	}
	return parts
}
