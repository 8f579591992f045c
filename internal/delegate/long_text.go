package delegate

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/refuse"
)

const (
	// MaxPromptLength is the most characters in a prompt or a message, the same as in an issue on GitHub.
	MaxPromptLength = 65536
	// excerptBytes is the most that stays of a longer text's start and of its end, where people say what they want.
	excerptBytes = 8 << 10
	longTextName = "message.txt"
)

func lengthOf(text string) int { return utf8.RuneCountInString(text) - strings.Count(text, "\r\n") }

// checkLength refuses a text that is too long, where no attachment can hold it.
func checkLength(field, text string) error {
	if length := lengthOf(text); length > MaxPromptLength {
		return refuse.Input(field, "The %s has %d characters, and the limit is %d. "+
			"Put long material in a file, and attach or name the file.", field, length, MaxPromptLength)
	}
	return nil
}

// AttachIfLong turns a text that is too long into an attachment, and returns its start and its end in its place. It
// cuts only between lines, since part of a secret could not be masked.
func AttachIfLong(text string) (string, []attachment.Upload) {
	length := lengthOf(text)
	if length <= MaxPromptLength {
		return text, nil
	}
	start := text[:strings.LastIndexByte(text[:excerptBytes], '\n')+1]
	_, end, _ := strings.Cut(text[len(text)-excerptBytes:], "\n")
	excerpt := fmt.Sprintf("%s\n[This text has %d characters, so most of it is left out here. "+
		"All of it is in the attachment %s.]\n\n%s", start, length, longTextName, end)
	return strings.TrimSpace(excerpt), []attachment.Upload{{Name: longTextName, Data: []byte(text)}}
}
