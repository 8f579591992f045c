package task

import (
	"encoding/json"
	"fmt"
	"strings"
)

// MayReplaceCommits reports whether the task's unpushed commits can be given other SHAs. They cannot while the agent
// works, since its repository and its next commit build on them.
func (t Task) MayReplaceCommits() bool { return !t.Phase.in(Preparing, Working) }

// CommitsSigned means that GitHub has made signed copies of the task's unpushed commits, with the same trees and
// messages. The copies take their place.
type CommitsSigned struct {
	// Copies maps each commit to its copy, and includes the task's head.
	Copies map[string]string
}

func (f CommitsSigned) apply(c *change) error {
	if f.Copies[c.HeadSHA] == "" || c.Hold != nil || !c.MayReplaceCommits() {
		return ErrStale
	}
	// Replacing the SHAs in the stored form reaches every field that names a commit.
	stored, err := json.Marshal(c.Task)
	if err != nil {
		return fmt.Errorf("encoding the task: %w", err)
	}
	text := string(stored)
	for commit, signed := range f.Copies {
		text = strings.ReplaceAll(text, `"`+commit+`"`, `"`+signed+`"`)
	}
	c.Task = Task{}
	if err := json.Unmarshal([]byte(text), &c.Task); err != nil {
		return fmt.Errorf("decoding the task: %w", err)
	}
	// A session that is checking the old SHA could not store its results.
	if c.NeedsLocalChecks() || c.EvidencePending() {
		c.do(EndSession{}, RunSession{})
	}
	return nil
}
