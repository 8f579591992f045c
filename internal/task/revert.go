package task

// CanRevertMerged reports whether to offer a task that takes the merged work back.
func (t Task) CanRevertMerged() bool {
	return t.Phase == Merged && t.PullRequest.Exists() == t.OnGitHub && t.PushedSHA != ""
}

// RevertSubmitted is the first fact of a task whose files already revert another's merged work.
// Commit holds them, or is empty if they have conflicts, which the agent is asked to resolve.
type RevertSubmitted struct{ Commit, Summary string }

func (f RevertSubmitted) apply(c *change) error {
	if f.Commit == "" {
		c.Markers = MarkersLeft
		return Submitted{}.apply(c)
	}
	return c.startWithCommit(f.Commit, f.Summary)
}

// startWithCommit starts a task whose work Handoff has already committed.
func (c *change) startWithCommit(commit, summary string) error {
	if c.Phase != "" {
		return ErrStale
	}
	c.CreatedAt = c.now
	c.HeadSHA = commit
	c.Summary = summary
	c.Commits = []Commit{{SHA: commit, Summary: summary, Unpushed: true}}
	c.Inbox = []Message{{Text: "Handoff has already done this on your branch: " + c.Prompt}}
	c.checkUnattended()
	return nil
}
