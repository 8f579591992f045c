// Package eval compares agents on a repository's own history. It has the cases, the runs and their statistics, and
// does no I/O. The JSON tags of its types are a storage format.
package eval

import (
	"crypto/sha256"
	"fmt"

	"github.com/handoff/handoff/internal/task"
)

// The reasons for which a change is not a case.
const (
	NoTests       = "It changes no test."
	NoCode        = "It changes nothing but tests and documentation."
	SetupFails    = "The setup steps fail on it."
	PassesAlready = "Its tests pass without it."
	FailsItself   = "The checks fail on it."
	Flaky         = "The checks are flaky on it."
	Dropped       = "A person dropped it."
)

// Case is a merged change that the checks have tried.
type Case struct {
	Commit string `json:"commit"`
	Parent string `json:"parent"`
	Prompt string `json:"prompt"`
	// Issue is the number of the issue that the prompt came from, if any.
	Issue int `json:"issue,omitempty"`
	// Checks is the ChecksID of the checks that tried the change.
	Checks string `json:"checks"`
	// Rejection is empty if the change makes a case. Reported is as in task.Trial.
	Rejection string `json:"rejection,omitempty"`
	Reported  int    `json:"reported,omitempty"`
	Dropped   bool   `json:"dropped,omitempty"`
}

// ChecksID identifies the commands of some checks. A change is tried again once they differ.
func ChecksID(checks []task.Check) string {
	hash := sha256.New()
	for _, check := range checks {
		fmt.Fprintf(hash, "%q", check.Run)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}
