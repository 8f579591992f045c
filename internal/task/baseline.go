package task

// BaselineFinished ends a task that prepared the default branch's environment and ran the checks there.
type BaselineFinished struct{ Results []CheckResult }

func (f BaselineFinished) apply(c *change) error {
	if !c.IsBaseline() || !c.NeedsAgent() {
		return ErrStale
	}
	c.Inbox = nil
	c.Verdict = Verdict{Results: f.Results, LocalDone: true, Done: true}
	switch failures := c.Verdict.Failures(); {
	case len(failures) > 0:
		c.enter(Closed, Count(len(failures), "check")+" failed on "+c.BaseRef+".")
	case len(f.Results) == 0:
		c.enter(Closed, "The environment is ready. There are no checks to run.")
	default:
		c.enter(Closed, "The checks pass on "+c.BaseRef+".")
	}
	return nil
}
