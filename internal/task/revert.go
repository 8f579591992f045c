package task

// CanRevertMerged reports whether to offer a task that takes the merged work back.
func (t Task) CanRevertMerged() bool {
	return t.Phase == Merged && t.PullRequest.Exists() == t.OnGitHub && t.PushedSHA != ""
}

// InBase reports whether the task's work was merged, and has not been reverted since.
func (t Task) InBase() bool { return t.Phase == Merged && t.RevertedBy == "" }

// RevertChanged means that the task By has taken a merged task's work back. By is empty once that revert has itself
// been reverted.
type RevertChanged struct{ By string }

func (f RevertChanged) apply(c *change) error {
	if c.Phase != Merged || c.RevertedBy == f.By {
		return ErrStale
	}
	c.RevertedBy = f.By
	return nil
}

func (f RevertChanged) action(Task) Action {
	if f.By == "" {
		return Action{Name: "task.revert_undone"}
	}
	return Action{Name: "task.reverted", Detail: "By the task " + f.By}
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
