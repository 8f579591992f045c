package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// errPlainText means that a hook's output is not JSON, and does not look like an attempt to give a decision.
var errPlainText = errors.New("printed plain text")

var misnamedDecision = lazyregexp.New(`(?i):\s*"(deny|denied|block|blocked)"`)

// document is every field that a hook may print, in Copilot's, VS Code's and Claude's forms.
type document struct {
	PermissionDecision, PermissionDecisionReason string
	ModifiedArgs, UpdatedInput                   json.RawMessage
	ModifiedResult                               *struct {
		ResultType       string
		TextResultForLlm *string
	}
	AdditionalContext string
	// Decision is a string such as "block", or for permissionRequest an object with a behavior field.
	Decision                                    json.RawMessage
	Reason, Behavior, Message, StopReason       string
	Interrupt                                   bool
	Continue                                    *bool
	ModifiedResponse, ModifiedTransformedPrompt *string
	HookSpecificOutput                          *document
}

// withoutProgress separates a hook's progress messages from the rest of what it printed.
func withoutProgress(stdout string) (rest string, progress []string) {
	var kept strings.Builder
	for line := range strings.Lines(stdout) {
		line = strings.TrimPrefix(line, "\uFEFF")
		var fields map[string]string
		// Only a line with exactly these two fields is progress. A line with more might hold a decision.
		if strings.Contains(line, `"progress"`) && json.Unmarshal([]byte(line), &fields) == nil &&
			len(fields) == 2 && fields["type"] == "progress" && fields["message"] != "" {
			progress = append(progress, fields["message"])
		} else {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String()), progress
}

// parseAnswer parses a hook's output, and keeps the fields that apply to the event.
func parseAnswer(eventName, printed string) (Output, error) {
	if printed == "" || slices.Contains([]string{SessionEnd, ErrorOccurred, PreCompact}, eventName) {
		return Output{}, nil
	}
	var outer document
	if err := json.Unmarshal([]byte(printed), &outer); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			return Output{}, fmt.Errorf("printed a JSON %s as its %s", mismatch.Value, mismatch.Field)
		}
		if !couldHideDecision(eventName, printed) {
			return Output{}, errPlainText
		}
		return Output{}, fmt.Errorf("printed something that is not one JSON object (send messages to stderr): %s",
			printed)
	}
	var answers []Output
	var args json.RawMessage
	for d := &outer; d != nil; d = d.HookSpecificOutput {
		answer, err := d.answer(eventName)
		if err != nil {
			return Output{}, err
		}
		answers = append(answers, answer)
		if answer.Args != nil {
			args = answer.Args
		}
	}
	answer := combine(eventName, answers)
	answer.Args = args
	if eventName == PreToolUse && answer.Decision == "" && misnamedDecision.MatchString(printed) {
		return Output{}, fmt.Errorf("printed a refusal under another key than permissionDecision: %s", printed)
	}
	return answer, nil
}

// couldHideDecision reports whether output that is not JSON looks like a failed attempt to give a decision.
func couldHideDecision(eventName, printed string) bool {
	if strings.ContainsAny(printed, "{\x00") {
		return true
	}
	if eventName != PreToolUse {
		return false
	}
	signs := []string{
		"deny", "denied", "block", "reject", "refus", "forbid", "decision", "disallow", "prohibit", "permit", "error",
		"fail", "not allowed",
	}
	lower := strings.ToLower(printed)
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) }) ||
		slices.Contains([]string{Ask, "false", "no"}, strings.Trim(lower, `"`))
}

func (d *document) answer(eventName string) (out Output, err error) {
	out.Context = d.AdditionalContext
	var word string
	if len(d.Decision) > 0 && json.Unmarshal(d.Decision, &word) != nil {
		var inner document
		if eventName != PermissionRequest || json.Unmarshal(d.Decision, &inner) != nil {
			return out, errors.New("printed a decision that is not a word")
		}
		d = &inner
	}
	switch eventName {
	case PreToolUse:
		return d.guardAnswer(word)
	case PermissionRequest:
		out.Decision, err = decision(d.Behavior, Allow, Deny)
		out.Reason = d.Message
		out.Interrupt = d.Interrupt && out.Decision == Deny
	case AgentStop, SubagentStop:
		out.Decision, err = decision(word, Allow, Block)
		out.Reason = d.Reason
		if eventName == SubagentStop {
			out.Response = d.ModifiedResponse
		}
	case PostToolUse:
		if word == Block { // The tool has already run, so a block can only give the model the reason.
			out.Context = paragraphs(d.Reason, out.Context)
		}
		if d.ModifiedResult != nil {
			out.Result = d.ModifiedResult.TextResultForLlm
			out.Failed = d.ModifiedResult.ResultType == "failure"
			if out.Result == nil {
				err = errors.New("printed a modifiedResult with no textResultForLlm")
			}
		}
	case UserPromptTransformed:
		out.Prompt = d.ModifiedTransformedPrompt
		if out.Prompt != nil && strings.TrimSpace(*out.Prompt) == "" {
			err = errors.New("printed an empty modifiedTransformedPrompt")
		}
	}
	return out, err
}

// guardAnswer reads a preToolUse answer. A hook may give its decision under several names, and the strictest wins.
func (d *document) guardAnswer(olderWord string) (Output, error) {
	out := Output{
		Context: d.AdditionalContext,
		Reason:  cmp.Or(d.PermissionDecisionReason, d.Reason, d.Message, d.StopReason),
	}
	words := []string{d.PermissionDecision, olderWord, d.Behavior}
	if d.Continue != nil && !*d.Continue {
		words = append(words, Deny)
	}
	for _, word := range words {
		decided, err := decision(word, Allow, Deny, Ask, Block)
		if err != nil {
			return Output{}, err
		}
		if decided == Block {
			decided = Deny
		}
		if strictness(decided) > strictness(out.Decision) {
			out.Decision = decided
		}
	}
	for _, args := range []json.RawMessage{d.UpdatedInput, d.ModifiedArgs} {
		switch {
		case len(args) == 0 || string(args) == "null":
		case args[0] != '{':
			return Output{}, errors.New("printed replacement arguments that are not a JSON object")
		default:
			out.Args = args
		}
	}
	return out, nil
}

// decision normalises a hook's decision, and checks that it is one of those valid for the event.
func decision(word string, valid ...string) (string, error) {
	word = strings.ToLower(strings.TrimSpace(word))
	if word == "approve" {
		word = Allow
	}
	if word != "" && !slices.Contains(valid, word) {
		return "", fmt.Errorf("printed the decision %.40q, which is none of %s", word, strings.Join(valid, ", "))
	}
	return word, nil
}
