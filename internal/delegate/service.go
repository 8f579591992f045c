// Package delegate has a file for each thing that a person or GitHub can cause.
//
// Its errors are an *InputError for a request that is wrong, store.ErrNotFound for one about
// nothing, and task.ErrStale for one that comes too late. Any other is Handoff's own fault.
package delegate

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// MaxPromptLength is the most characters in a prompt or a message, the same as in an issue on GitHub.
const MaxPromptLength = 65536

// testTimeout bounds each test of a model, a token or a repository.
const testTimeout = 45 * time.Second

// Service carries out the verbs.
type Service struct {
	Store    *store.Store
	Settings *settings.Settings
	// PermissionLife is how long GitHub's word on a person's access is trusted. Zero means a minute.
	PermissionLife time.Duration

	permissions permissionCache
	// renewing keeps this node's requests from spending one refresh token twice.
	renewing sync.Mutex
}

// InputError is a refusal that the person can put right. Nothing was changed.
type InputError struct {
	// Field is the API's name for the input at fault, or empty if it is no single one.
	Field   string
	Message string
}

func (e *InputError) Error() string { return e.Message }

func refuse(field, format string, args ...any) error {
	return &InputError{Field: field, Message: fmt.Sprintf(format, args...)}
}

// refuseFor turns a failed test of an input into a refusal.
func refuseFor(field string, err error) error {
	return &InputError{Field: field, Message: untrusted.Sentence(untrusted.Clip(fault.Explain(err), 2000))}
}

// refuseIfKnown tells the person of a fault whose cause is known, such as a token that has expired.
func refuseIfKnown(outcome string, err error) error {
	if _, known := errors.AsType[*fault.Fault](err); known && !fault.DiskFull(err) {
		return refuseFor("", fmt.Errorf("%s: %w", outcome, err))
	}
	return err
}

// cleanPrompt returns what the model will read of a prompt or a message.
func cleanPrompt(text string, mask func(string) string) (string, error) {
	if length := utf8.RuneCountInString(strings.ReplaceAll(text, "\r\n", "\n")); length > MaxPromptLength {
		return "", refuse("prompt", "The prompt has %d characters, and the limit is %d. "+
			"Put long material in a file in the repository, and name the file.", length, MaxPromptLength)
	}
	text = forModel(text, mask)
	if text == "" {
		return "", refuse("prompt", "The prompt is empty. Say what the agent should do.")
	}
	return text, nil
}

// forModel masks on both sides of the cleaning, which can break a secret up or join one.
func forModel(text string, mask func(string) string) string {
	return mask(untrusted.ForModel(mask(text)))
}

// set makes one part of a change, in which nil keeps the value.
func set[T any](setting, value *T) {
	if value != nil {
		*setting = *value
	}
}

func setPasted(setting, text *string) {
	if text != nil {
		*setting = pasted(*text)
	}
}

// pasted drops what copying from a page or a file adds to a value.
func pasted(text string) string { return strings.TrimSpace(untrusted.Visible(text)) }
