package task

import (
	"errors"
	"slices"
	"time"
)

var (
	// ErrStale means that a fact does not apply to the task in its current state.
	ErrStale = errors.New("the task's current state does not allow that")
	// ErrParentChanged means that a push was held, refused or approved while a commit was being made, so the commit
	// has the wrong parent. The caller reads the task again and makes another.
	ErrParentChanged = errors.New("the commit was made on the wrong parent")
)

// Fact is something that happened to a task.
type Fact interface{ apply(*change) error }

// Effect is work that a change causes. It is stored in the same transaction as the change.
type Effect interface{ effect() }

// RunSession asks for a worker to run the agent or the repository's checks.
type RunSession struct{ After time.Duration }

// EndSession takes the task away from the worker that has it, and cancels a pending RunSession.
type EndSession struct{}

// Sync asks for a sync job, which carries out pending publications and reads GitHub's checks and pull request.
type Sync struct{}

// SyncOutage asks for the repository's shared issues to be brought up to date, and for their causes to be watched.
type SyncOutage struct{}

// Publish is the effect that asks for a publication: bringing one thing on the remote up to date with the task.
type Publish string

// The publications. Each is safe to repeat.
const (
	// Acknowledge reacts to the assigned issue and comments on it with the task's link.
	Acknowledge Publish = "acknowledge"
	// Reply answers the task's GitHubRequests.
	Reply Publish = "reply"
	// ReviewThreads posts what is new in the task's review threads on its pull request.
	ReviewThreads Publish = "review_threads"
	// RequestReview asks the code owners and the requester.
	RequestReview Publish = "request_review"
	// SaveWork commits what an interrupted attempt left in its last checkpoint.
	SaveWork             Publish = "save_work"
	Push                 Publish = "push"
	PullRequest          Publish = "pull_request"
	NeedsHumanIssue      Publish = "needs_human_issue"
	CloseNeedsHumanIssue Publish = "close_needs_human_issue"
)

func (RunSession) effect() {}
func (EndSession) effect() {}
func (SyncOutage) effect() {}
func (Sync) effect()       {}
func (Publish) effect()    {}

// Apply returns the task after the fact and the effects of the change, or ErrStale.
func (t Task) Apply(fact Fact, now time.Time) (Task, []Effect, error) {
	if t.refusesInEval(fact) {
		return t, nil, ErrStale
	}
	c := change{Task: t, now: now}
	c.Inbox = slices.Clone(t.Inbox)
	c.Commits = slices.Clone(t.Commits)
	if err := fact.apply(&c); err != nil {
		return t, nil, err
	}
	c.keepInEval(t, fact)
	c.settleDelay()
	c.scheduleEvidence(t)
	c.leaveQueueIfUnready(t)
	if t.ChecksMerge() && c.Phase != Checking && c.FailedMerge() == nil {
		c.Review.MergeCheck = nil // A later run of the checks must not end in a merge that nobody is waiting for.
	}
	if t.sharedState() != c.sharedState() {
		c.OutageIssue = Link{}
		c.do(SyncOutage{})
	}
	c.UpdatedAt = now
	if c.Phase != t.Phase {
		c.PhaseSince = now
	}
	if c.Phase == InReview && c.ReadyAt.IsZero() {
		c.ReadyAt = c.PhaseSince
	}
	return c.Task, c.effects, nil
}

// change is a task in the middle of Apply. Facts edit it and add effects to it.
// The original must not change, so code that edits a slice other than Inbox or Commits clones it first.
type change struct {
	Task
	now     time.Time
	effects []Effect
}

func (c *change) do(effects ...Effect) {
	for _, effect := range effects {
		if !slices.Contains(c.effects, effect) {
			c.effects = append(c.effects, effect)
		}
	}
}

func (c *change) enter(phase Phase, reason string) {
	c.Phase = phase
	c.Reason = reason
	c.Escalation = nil
	c.Verdict.Awaited = nil
}

func (c *change) queue(reason string) {
	c.enter(Queued, reason)
	c.do(RunSession{})
}

// restart queues the task for a person's new request, with all of its attempts and retries available again.
func (c *change) restart() {
	if c.Phase.in(NeedsHuman, Stopped) {
		c.RunsOn = nil // The setup file may no longer ask for labels that no worker has.
	}
	c.Attempts = 0
	c.forgetFaults()
	if c.Markers == MarkersReported {
		c.Markers = MarkersLeft
	}
	c.ResumedFrom = nil
	c.tellEditedPlan()
	c.retryEvidence()
	c.expirePins()
	c.queue("")
}

// personIsWaiting reports whether a person's message is unread.
func (t Task) personIsWaiting() bool {
	return slices.ContainsFunc(t.Inbox, func(m Message) bool { return m.Author != "" })
}

// review hands the task to a person, unless one has already asked for more.
func (c *change) review() {
	c.updatePullRequest()
	if c.personIsWaiting() {
		c.restart()
		return
	}
	if c.CutShort {
		c.idleAfterChecks("The agent had not finished its work")
		return
	}
	if c.sendFindings() {
		return
	}
	c.endPause()
	if c.Phase != InReview {
		c.reply()
		if c.PullRequest.Exists() && !c.Guest() && c.changedSinceAsked() {
			c.do(RequestReview)
		}
	}
	c.enter(InReview, "")
	c.settle()
}

// settle updates GitHub for a task that no longer needs help: it closes the needs-human issue and updates the comment.
func (c *change) settle() {
	if c.NeedsHumanIssue.Exists() {
		c.do(CloseNeedsHumanIssue)
	}
	c.updateIssueComment()
}

func (c *change) updateIssueComment() {
	if c.Issue.Exists() {
		c.do(Acknowledge)
	}
}

// updatePullRequest has the task's own pull request opened or updated. A person's pull request is left alone.
func (c *change) updatePullRequest() {
	if c.OnGitHub && !c.Guest() && c.WantsPullRequest && c.PushedSHA != "" {
		c.do(PullRequest)
	}
}

// moveHead makes a commit the task's head, and forgets what was known about the previous head.
func (c *change) moveHead(commit string) {
	if commit != c.HeadSHA {
		if c.Withheld() {
			c.replaceUnpushed()
		}
		c.HeadSHA = commit
		c.Verdict = Verdict{}
		c.FindingsAnswer = ""
		c.Refused = false
		c.Hold = nil
		c.forgetInspection()
	}
}

func (c *change) publishHead() {
	if c.HeadSHA != c.PushedSHA {
		c.do(Push)
	} else {
		c.updatePullRequest()
	}
}

// interrupt ends the worker's session. The agent's unfinished work is then committed and pushed.
func (c *change) interrupt() {
	c.do(EndSession{})
	if c.BaseSHA != "" {
		c.do(SaveWork)
	}
}
