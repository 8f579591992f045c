package delegate

import (
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/untrusted"
)

// MaxPromptLength is the most characters in a prompt or a message, the same as in an issue on GitHub.
const MaxPromptLength = 65536

// cleanPrompt returns what the model will read of a prompt or a message.
func cleanPrompt(text string, mask func(string) string) (string, error) {
	if length := utf8.RuneCountInString(strings.ReplaceAll(text, "\r\n", "\n")); length > MaxPromptLength {
		return "", refuse.Input("prompt", "The prompt has %d characters, and the limit is %d. "+
			"Put long material in a file in the repository, and name the file.", length, MaxPromptLength)
	}
	text = Typed(text, mask)
	if text == "" {
		return "", refuse.Input("prompt", "The prompt is empty. Say what the agent should do.")
	}
	return text, nil
}

// Typed returns what a person typed into Handoff, whole but for its secrets. If invisible characters disguise a secret,
// they are removed so that it can be masked.
func Typed(text string, mask func(string) string) string {
	text = mask(untrusted.Typed(mask(text)))
	visible := untrusted.Visible(text)
	if masked := mask(visible); masked != visible {
		return masked
	}
	return text
}
