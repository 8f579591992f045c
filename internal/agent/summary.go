package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

const (
	summaryIntro  = "The conversation so far was shortened to fit. This is your own summary of it:\n\n"
	summaryPrompt = "Your context is nearly full. Write a summary from which you can carry on: " +
		"what you learned, which files you changed and how, what you tried that failed, the state of the tests, " +
		"and what is left to do. Give exact paths, names and commands. " +
		"The user's messages are kept, so do not repeat them. Call no tools."
	shortSummary = " Use at most 600 words, and start with what is left to do."
)

// summarise has the model sum up the conversation, so that the summary can replace the older messages.
func (r *run) summarise(ctx context.Context, older []model.Message) (string, error) {
	// The first request extends the previous one and does not forbid calls, so that it is read from the cache.
	if r.contextTokens() < r.model.Window {
		reply, err := r.askForSummary(ctx, r.nextRequest(), summaryPrompt)
		if err != nil && !errors.Is(err, model.ErrContextFull) {
			return "", err
		}
		if isSummary(reply) && !reply.Truncated {
			return reply.Text, nil
		}
	}
	request := r.nextRequest()
	request.Messages = older
	request.NoCalls = true
	// A self-hosted server may cut a request that is too long, instead of refusing it.
	if r.model.SelfHosted && requestTokens(request) > r.model.Window {
		request.Messages = withoutOutput(older)
	}
	reply, err := r.askForSummary(ctx, request, summaryPrompt+shortSummary)
	if errors.Is(err, model.ErrContextFull) {
		request.Messages = withoutOutput(older)
		reply, err = r.askForSummary(ctx, request, summaryPrompt+shortSummary)
	}
	if err == nil && len(reply.Calls) > 0 { // Some servers, such as Ollama, ignore NoCalls.
		request.Tools = nil
		reply, err = r.askForSummary(ctx, request, summaryPrompt+shortSummary)
	}
	switch {
	case err != nil:
		return "", err
	case reply.Truncated:
		return "", &modelError{fault.Permanent("Raise the model's output limit, or lower its effort.",
			"the model's summary of its full context was cut off by the output limit")}
	case !isSummary(reply):
		return "", &modelError{errors.New("the model wrote no summary when its context was full")}
	}
	return reply.Text, nil
}

func (r *run) askForSummary(ctx context.Context, request model.Request, prompt string) (model.Reply, error) {
	request.Messages = append(slices.Clip(request.Messages), model.Message{Role: model.RoleUser, Text: prompt})
	reply, err := r.complete(ctx, request, nil)
	if err == nil {
		r.record(r.usageOf(reply, 0))
	}
	return reply, err
}

// isSummary is false for a reply with calls, whose text only introduces them.
func isSummary(reply model.Reply) bool {
	return len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) != ""
}
