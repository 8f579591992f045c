package agent

import (
	"context"
	"fmt"
	"slices"
	"unicode"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

const (
	// safeTokens fits the default window of every known server, with room to compact.
	safeTokens = 3000
	// minWindow is the smallest window that holds the tools, a task and a file.
	minWindow     = 8192
	windowWarning = "model_window"
	windowRemedy  = "Give the model a context of at least 64000 tokens: set OLLAMA_CONTEXT_LENGTH for Ollama, " +
		"--ctx-size for llama.cpp, or --max-model-len for vLLM."
)

// checkWindow follows a reply from a self-hosted server, whose real window may be smaller than the configured one. Some
// servers, such as Ollama, then drop the oldest messages without an error. If that happened, the model answered without
// knowing its task, and checkWindow returns model.ErrContextFull.
func (r *run) checkWindow(ctx context.Context, request model.Request, counted int64) error {
	if !r.model.SelfHosted {
		return nil
	}
	dropped := r.counts.fallsShort(request, counted)
	size := r.contextTokens()
	if size < safeTokens {
		return nil
	}
	window := int64(model.ServerWindow(ctx, r.model.Client))
	if window > 0 {
		dropped = size > window && r.model.Window > window
	} else if dropped {
		window = r.counts.highest
	}
	if err := r.narrowWindow(window); err != nil || !dropped {
		return err
	}
	return &modelError{fault.Permanent(windowRemedy, "%w, and its server dropped the start of the conversation",
		model.ErrContextFull)}
}

// narrowWindow takes on a server's window if it is smaller than the configured one, and tells people.
func (r *run) narrowWindow(window int64) error {
	if window <= 0 || window >= r.model.Window {
		return nil
	}
	if window < minWindow {
		return &modelError{fault.Permanent(windowRemedy,
			"the server gives %s a context window of only about %d tokens, which cannot hold an agent's work",
			r.model.Name, window)}
	}
	r.model.Window = window
	if window < 64_000 && !r.conv.warned[windowWarning] {
		r.record(event.SessionWarning{WarningType: windowWarning, Message: fmt.Sprintf(
			"The server gives %s a context window of only about %d tokens, so the conversation will be shortened "+
				"often. %s", r.model.Name, window, windowRemedy)})
	}
	return nil
}

// promptCounts follows the server's token counts of one agent's requests.
type promptCounts struct {
	// messages, tools and latest describe the previous request, and least is the fewest tokens that it can have had.
	messages, tools int
	latest, least   int64
	highest         int64
	// varies is false while every count has been the same, as from a server that makes its counts up.
	varies bool
	// unreliable means that the server has given a count that cannot be the whole request's.
	unreliable bool
}

// fallsShort notes a request's count, and reports whether the count is too low to cover the whole request.
func (p *promptCounts) fallsShort(request model.Request, counted int64) bool {
	previous := *p
	// Even a server that drops messages keeps the system prompt.
	if p.unreliable || counted < wordsIn(request.System) || counted > 2*requestTokens(request) {
		p.unreliable = true
		return false
	}
	*p = promptCounts{
		messages: len(request.Messages),
		tools:    len(request.Tools),
		latest:   counted,
		least:    counted,
		highest:  max(previous.highest, counted),
		varies:   previous.varies || previous.latest != 0 && previous.latest != counted,
	}
	if !p.varies || previous.messages == 0 || previous.messages >= p.messages || previous.tools != p.tools {
		return false
	}
	// A request may rightly shrink: servers drop old reasoning after a user's message, and old images are left out.
	added := request.Messages[previous.messages:]
	if slices.ContainsFunc(added, func(m model.Message) bool { return m.Role == model.RoleUser || m.Images != nil }) {
		return false
	}
	least := previous.least
	for _, m := range added {
		least += wordsIn(m.Text)
	}
	p.least = max(least, counted)
	// The margin allows for a gateway whose providers count a little differently.
	return counted < least*9/10
}

// wordsIn counts the runs of letters in a text. No tokenizer needs fewer tokens than that.
func wordsIn(text string) (words int64) {
	inWord := false
	for _, r := range text {
		isLetter := unicode.IsLetter(r) || unicode.IsMark(r)
		if isLetter && !inWord {
			words++
		}
		inWord = isLetter
	}
	return words
}
