package hook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// maxTextBytes limits the merged context of one event, and its merged reason.
const maxTextBytes = 10 << 10

// strictness ranks decisions, from none up to Deny.
func strictness(decision string) int {
	return slices.Index([]string{"", Allow, Ask, Block, Deny}, decision)
}

// merge combines the answers to an event and shortens the texts. Shortening comes last, because it could otherwise cut
// a secret in two before the secret is masked.
func merge(eventName string, answers []Output) Output {
	out := combine(eventName, answers)
	out.Context = untrusted.Clip(out.Context, maxTextBytes)
	out.Reason = untrusted.Clip(out.Reason, maxTextBytes)
	return out
}

// combine joins several answers into one. The strictest decision wins, except that for permissionRequest
// the last decision wins.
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
