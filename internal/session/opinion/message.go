package opinion

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	firstLookOpening = "Review this change, which a coding agent made for the request below."
	laterLookOpening = "You reviewed this change before, and its author has revised it since. " +
		"Say which of your earlier findings are fixed. Report a new finding only if the revision broke something, " +
		"or did not do what a newer message asks. Do not review the rest again."
	// closing keeps the author's diff from having the last word.
	closing = "That is the end of the diff. Read or run what you need, and then call submit_review."

	maxMessageBytes = 20 << 10
	maxRequestBytes = 60 << 10
)

// Message is a part of the request.
type Message struct {
	// From says whose words they are, as in "From Ada".
	From, Text string
}

// firstMessage is all that the reviewer is told about the task. More context belongs here, as another section.
func (s Subject) firstMessage(repo *repoconfig.Config, diffBytes int) string {
	opening := firstLookOpening
	title := "The diff"
	shown := s.Change
	if s.Earlier != nil {
		opening = laterLookOpening
		title = "The revision since your last look"
		shown = s.Revision
	}
	return paragraphs(
		opening,
		section("The request", s.request()),
		section("The request's attachments", s.AttachmentsNotice),
		section("The author's description", untrusted.Fence(untrusted.Clip(s.Description, maxMessageBytes))),
		section("Your workspace", s.workspace()),
		section("Your earlier findings", s.earlierFindings()),
		section("The repository's instructions for these files", pathInstructions(repo, shown.Paths)),
		section("What earlier work has shown", s.Memories),
		section(title, cmp.Or(shown.render(diffBytes), "No file has changed, only the description.")),
		closing,
	)
}

func section(title, body string) string {
	if body == "" {
		return ""
	}
	return "## " + title + "\n\n" + body
}

func (s Subject) request() string {
	share := min(maxMessageBytes, maxRequestBytes/max(1, len(s.Request)))
	var parts []string
	for _, message := range s.Request {
		parts = append(parts, message.From+":\n"+untrusted.Fence(untrusted.Clip(message.Text, share)))
	}
	return paragraphs(parts...)
}

func (s Subject) workspace() string {
	text := fmt.Sprintf("The reviewed commit, %s, is checked out. `git diff %s HEAD` shows the whole change. "+
		"The numbers in the diff below are the reviewed commit's lines.", task.Short(s.Commit), task.Short(s.Base))
	if s.Earlier != nil {
		text += " Your last look was at " + task.Short(s.Earlier.Commit) + "."
	}
	if s.OthersWork != "" {
		text += fmt.Sprintf(" People made some of the branch's commits, up to %s. Their work is in the diff, "+
			"but is not the author's: use git log to tell them apart, and report only the author's.",
			task.Short(s.OthersWork))
	}
	if len(s.Checks) == 0 {
		return paragraphs(text, "No tests or other checks have been run on it here.")
	}
	return paragraphs(text, "These checks have passed on it, so do not run them whole again:\n"+
		untrusted.Fence(strings.Join(s.Checks, "\n")))
}

func (s Subject) earlierFindings() string {
	if s.Earlier == nil {
		return ""
	}
	var open, fixed []string
	for _, f := range s.Earlier.Findings {
		item := fmt.Sprintf("id %d, %s, at %q line %d: %s", f.ID, f.Kind, f.Path, f.Line, f.Reason)
		if f.Fixed {
			fixed = append(fixed, item)
		} else {
			open = append(open, item)
		}
	}
	text := "None was open after your last look."
	if len(open) > 0 {
		text = list("Judge each by what the code and the description now are, not by a claim that it is fixed:", open)
	}
	if len(fixed) == 0 {
		return text
	}
	return paragraphs(text, list("These were fixed. If the revision brings one back, say that it is not fixed:", fixed))
}

// pathInstructions returns the instructions that cover the changed files. An agent otherwise gets those only when it
// views a file, and a reviewer may read nothing but the diff.
func pathInstructions(repo *repoconfig.Config, paths []string) string {
	var texts []string
	for _, name := range paths {
		for _, instruction := range repo.InstructionsFor(name) {
			if text := agent.InstructionText(instruction); !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return paragraphs(texts...)
}
