// Package refuse has the errors with which a service turns a request down. People read their text as it is.
//
// An *InputError is for a request that is wrong, and a *ConflictError for one that does not fit the current state.
package refuse

import (
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/untrusted"
)

// MaxDocumentBytes bounds managed settings, an MCP configuration, a server.json and a task's agent configuration.
const MaxDocumentBytes = 256 << 10

// InputError is a refusal that the person can put right. Nothing was changed.
type InputError struct {
	// Field is the API's name for the wrong input. It is empty if no single input is at fault.
	Field   string
	Message string
}

func (e *InputError) Error() string { return e.Message }

// Input refuses the value of a field. The message is one or more whole sentences.
func Input(field, format string, args ...any) error {
	return &InputError{Field: field, Message: fmt.Sprintf(format, args...)}
}

// Because refuses the value of a field, with an error as the reason.
func Because(field string, err error) error {
	return &InputError{Field: field, Message: untrusted.Sentence(untrusted.Clip(fault.Explain(err), 2000))}
}

// IfKnown turns a *fault.Fault, such as an expired token, into a refusal that starts with the outcome. Any other error
// is returned unchanged. So is a full disk, which the person cannot fix.
func IfKnown(outcome string, err error) error {
	if _, known := errors.AsType[*fault.Fault](err); known && !fault.DiskFull(err) {
		return Because("", fmt.Errorf("%s: %w", outcome, err))
	}
	return err
}

// TooLarge refuses a document that is longer than MaxDocumentBytes.
func TooLarge(field, subject string) error {
	return Input(field, "%s can have up to %d KB.", subject, MaxDocumentBytes>>10)
}

// SecretIn refuses a document that contains the value of a stored secret.
func SecretIn(field, subject string) error {
	return Input(field, "%s holds the value of a stored secret, which would be kept in the clear. "+
		"An MCP server can refer to a secret as ${COPILOT_MCP_NAME}.", subject)
}
