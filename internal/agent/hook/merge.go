package hook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// maxTextBytes bounds the context of one event, and its reason.
const maxTextBytes = 10 << 10

func strictness(decision string) int {
	return slices.Index([]string{"", Allow, Ask, Block, Deny}, decision)
}

// merge is an event's answer. Its texts are cut only now, when secrets in them have been masked whole.
func merge(eventName string, answers []Output) Output {
	out := combine(eventName, answers)
	out.Context = untrusted.Clip(out.Context, maxTextBytes)
	out.Reason = untrusted.Clip(out.Reason, maxTextBytes)
	return out
}

// combine lets the strictest decision win, except for permissionRequest, where the last one does.
func combine(eventName string, answers []Output) Output {
	out := Output{Ran: len(answers) > 0}
	for _, a := range answers {
		switch {
		case a.Decision == "":
		case eventName == PermissionRequest || strictness(a.Decision) > strictness(out.Decision):
			out.Decision = a.Decision
			out.Reason = a.Reason
			out.Interrupt = a.Interrupt
		case a.Decision == out.Decision:
			out.Reason = paragraphs(out.Reason, a.Reason)
		}
		if a.Result != nil {
			out.Result = a.Result
			out.Failed = out.Failed || a.Failed
		}
		out.Context = paragraphs(out.Context, a.Context)
		out.Response = cmp.Or(a.Response, out.Response)
		out.Prompt = cmp.Or(a.Prompt, out.Prompt)
	}
	if out.Decision == Block {
		out.Response = nil
	}
	return out
}

func paragraphs(first, second string) string { return strings.TrimSpace(first + "\n\n" + second) }
