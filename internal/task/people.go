package task

// Person is someone who asks for work. ID is a GitHub user's for a task from an issue, else a Handoff user's.
type Person struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Email string `json:"email"`
	// Login is empty for someone who is not known on GitHub.
	Login string `json:"login,omitempty"`
}

// CreatorID is unique among both kinds of person. It is the GitHub ID for someone with a login, and otherwise the
// negated Handoff ID.
func (p Person) CreatorID() int64 {
	if p.Login == "" {
		return -p.ID
	}
	return p.ID
}

// Is reports whether both are the same account.
func (p Person) Is(other Person) bool { return p.CreatorID() == other.CreatorID() }

// MessageReceived is a person's follow-up. It steers a running task and resumes an idle one.
type MessageReceived struct {
	// ID, if set, lets the sender withdraw the message while it is unread.
	ID      string
	Message Message
	By      Person
	// WantsPullRequest is set when the message asks for one.
	WantsPullRequest bool
	// MergeBase asks for the base to be merged into a branch that conflicts with it.
	MergeBase bool
	// GitHubRequest is set for a comment or a review on GitHub, which then gets a reply.
	GitHubRequest GitHubRequest
	// Outsider means that the message includes text by someone without write access.
	Outsider bool
	// SeenQuestion is the ID of the open question that the sender saw, or "" if they saw none. It is nil if unknown.
	SeenQuestion *string
}

// MissesQuestion reports whether the message would answer a question that its sender has not seen.
func (f MessageReceived) MissesQuestion(t Task) bool {
	return f.SeenQuestion != nil && t.Question != nil && t.Question.ID != *f.SeenQuestion
}

func (f MessageReceived) apply(c *change) error {
	if c.Phase.Over() || f.MissesQuestion(c.Task) {
		return ErrStale
	}
	idle := c.idleState()
	c.askedBy(f.By)
	c.cancelMerge("The agent was sent a message while the checks ran.")
	c.withdrawApproval(f.By) // Whoever asks for more is no longer content with the work.
	if c.answerWith(f.Message) {
		c.deliverIfAttached(
			Message{Text: attachedToAnswer, Author: f.Message.Author, Attachments: f.Message.Attachments},
		)
	} else {
		c.deliver(f.sent(c.Task))
	}
	c.WantsPullRequest = c.WantsPullRequest || f.WantsPullRequest && c.OnGitHub
	if c.Conflicted && c.BaseMerge == NoMerge && (f.MergeBase || AsksToResolveConflicts(f.Message.Text)) {
		c.BaseMerge = MergeWanted
	}
	c.Outsider = c.Outsider || f.Outsider
	if f.GitHubRequest.Number != 0 || !c.Phase.Running() {
		c.askedOnGitHub(f.GitHubRequest)
	}
	if !c.Phase.Running() {
		c.restart()
		if f.ID != "" {
			c.ResumedFrom = idle
		}
	}
	return nil
}

// RetryRequested has an escalated or stopped task go on from where it was.
type RetryRequested struct{}

func (RetryRequested) apply(c *change) error {
	if !c.Phase.in(NeedsHuman, Stopped) {
		return ErrStale
	}
	if c.EndedBlocked || c.Escalation != nil && c.Escalation.Kind == GaveUp {
		// Without a new message, the agent would not run, and its old answer would be used again.
		c.Inbox = append(c.Inbox, Message{Text: "A person asks you to try again. What blocked you may be gone."})
	}
	c.restart()
	return nil
}

// StopRequested halts a task and keeps its work. In review, it ends the runs for further evidence.
type StopRequested struct {
	By string
	// SwitchedOff means that By stopped the task by switching the agent off for its repository.
	SwitchedOff bool
}

func (f StopRequested) apply(c *change) error {
	if c.Phase == InReview && c.EvidencePending() {
		c.do(EndSession{})
		c.endEvidence(EvidenceStopped)
		return nil
	}
	if !c.Phase.Running() && c.Phase != WaitingForUser {
		return ErrStale
	}
	if c.cancelMerge(f.By + " stopped the checks.") {
		return nil
	}
	reason := "Stopped by " + f.By
	if f.SwitchedOff {
		reason += ", who switched the repository off"
	}
	c.enter(Stopped, reason)
	c.interrupt()
	c.updateIssueComment()
	c.reply()
	return nil
}

// CanOpenPullRequest reports whether a person could ask for a pull request now.
func (t Task) CanOpenPullRequest() bool {
	return t.OnGitHub && t.HeadSHA != "" && !t.WantsPullRequest && !t.Phase.Over()
}

// PullRequestWanted asks for a pull request, now or at the first push.
type PullRequestWanted struct{}

func (PullRequestWanted) apply(c *change) error {
	if !c.OnGitHub || c.Phase.Over() {
		return ErrStale
	}
	if c.WantsPullRequest {
		return nil
	}
	c.WantsPullRequest = true
	c.updatePullRequest()
	if c.Phase == InReview && c.HeadSHA != "" {
		// A pull request starts checks of its own.
		c.Verdict.Done = false
		c.enter(Checking, "")
	}
	return nil
}
