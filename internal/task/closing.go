package task

// Closing is where a task stood when a person closed it.
type Closing struct {
	Phase      Phase          `json:"phase"`
	Reason     string         `json:"reason,omitempty"`
	Escalation *Escalation    `json:"escalation,omitempty"`
	Awaited    []AwaitedCheck `json:"awaited,omitempty"`
}

// CloseRequested takes a task that waits for people off the queue. Its branch and its pull request stay.
type CloseRequested struct{ By string }

func (f CloseRequested) apply(c *change) error {
	if !c.Phase.Idle() && c.Phase != WaitingForUser {
		return ErrStale
	}
	c.Closing = &Closing{Phase: c.Phase, Reason: c.Reason, Escalation: c.Escalation, Awaited: c.Verdict.Awaited}
	c.enter(Closed, "Closed by "+f.By)
	c.reviewed(c.now)
	c.settle()
	return nil
}

// CanReopen reports whether a person can bring the task back.
func (t Task) CanReopen() bool { return t.Phase == Closed && !t.TestsSetup() && !t.InEval() }

// ClosedWithPullRequest reports whether the task ended only because its pull request was closed.
func (t Task) ClosedWithPullRequest() bool { return t.Phase == Closed && t.ClosedFrom != "" }

// LeftPullRequest reports whether the task was closed without its pull request.
func (t Task) LeftPullRequest() bool {
	return t.Phase == Closed && t.PullRequest.Exists() && !t.ClosedWithPullRequest()
}

// Reopened means that a person has brought a closed task back, and that any pull request is open.
type Reopened struct{ By string }

func (f Reopened) apply(c *change) error {
	if !c.CanReopen() {
		return ErrStale
	}
	c.reopen("Reopened by " + f.By)
	return nil
}

func (Reopened) action(Task) Action { return Action{Name: "task.reopened", Told: "reopened the task"} }

// PullRequestReopened brings back a task that ended with its pull request.
type PullRequestReopened struct{}

func (PullRequestReopened) apply(c *change) error {
	if !c.ClosedWithPullRequest() {
		return ErrStale
	}
	c.reopen("The pull request was closed and reopened")
	return nil
}

// reopen returns the task to where it stood. If it cannot go on from there, it is Stopped with the given reason. The
// agent never starts before a person asks.
func (c *change) reopen(reason string) {
	switch {
	case c.Closing != nil:
		c.enter(c.Closing.Phase, c.Closing.Reason)
		c.Escalation = c.Closing.Escalation
		c.Verdict.Awaited = c.Closing.Awaited
	case c.ClosedFrom == InReview:
		c.enter(InReview, "")
	default:
		c.enter(Stopped, reason)
	}
	c.Closing = nil
	c.ClosedFrom = ""
	c.Review.EndedBy = ""
	c.updateNeedsHumanIssue()
	c.updateIssueComment()
	c.do(Sync{})
}
