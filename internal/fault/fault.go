// Package fault classifies errors by whether a retry can help, and attaches advice for the person who must act.
package fault

import (
	"errors"
	"fmt"
	"time"
)

// Kind says whether trying again can help.
type Kind string

// The kinds of fault.
const (
	// Transient faults, such as a dropped connection or a 5xx, may go away on a retry.
	Transient Kind = "transient"
	// RateLimited faults go away after Fault.RetryAfter.
	RateLimited Kind = "rate_limited"
	// Deterministic faults, such as a bad key or a protected branch, need a person.
	Deterministic Kind = "deterministic"
)

// Fault is an error with a kind. Its text is shown to users, so it never holds a credential.
type Fault struct {
	Kind Kind
	Err  error
	// Fix is a sentence that says what a person can do. It may be empty.
	Fix        string
	RetryAfter time.Duration
	// Widespread means that every task would fail in the same way, as with a revoked key.
	Widespread bool
	// Service is set for an outage, and names the outside service that is not answering.
	Service Service
	// Image is the image that was asked for, in an outage of ImageRegistry.
	Image string
}

func (f *Fault) Error() string { return f.Err.Error() }

func (f *Fault) Unwrap() error { return f.Err }

// Permanent returns a deterministic fault. The format may wrap an error with %w.
func Permanent(fix, format string, args ...any) error {
	return &Fault{Kind: Deterministic, Err: fmt.Errorf(format, args...), Fix: fix}
}

// Limited returns a rate-limit fault that goes away after the given wait.
func Limited(wait time.Duration, format string, args ...any) error {
	return &Fault{Kind: RateLimited, Err: fmt.Errorf(format, args...), RetryAfter: wait}
}

// Widespread marks a fault as one that would affect every task.
func Widespread(err error) error {
	marked := Of(err)
	marked.Widespread = true
	return &marked
}

// Of classifies err and keeps its whole text. An error that nobody classified is transient.
func Of(err error) Fault {
	if f, ok := errors.AsType[*Fault](err); ok {
		classified := *f
		classified.Err = err
		return classified
	}
	return Fault{Kind: Transient, Err: err}
}
