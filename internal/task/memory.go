package task

// ProposalsChanged means that the facts which the task proposes for the repository's memory have changed. Its pull
// request lists them.
type ProposalsChanged struct{}

func (ProposalsChanged) apply(c *change) error {
	if !c.Phase.Over() {
		c.updatePullRequest()
	}
	return nil
}

// ExportSubmitted is the first fact of a task whose commit already adds remembered facts to AGENTS.md.
type ExportSubmitted struct{ Commit, Summary string }

func (f ExportSubmitted) apply(c *change) error { return c.startWithCommit(f.Commit, f.Summary) }
