package task

import (
	"slices"
	"time"
)

// Trial makes a task part of an eval. The task starts at the parent of a real change, publishes nothing, and closes
// with a result instead of asking a person.
type Trial struct {
	// Run is the eval's ID, and Commit the real change.
	Run    string `json:"run"`
	Commit string `json:"commit"`
	// Mining means that the task has no agent, and finds out whether the change makes a case.
	Mining bool `json:"mining,omitempty"`
	// Instructions is where the agent's instructions and skills are read from.
	Instructions Pin `json:"instructions,omitzero"`
	// Reported is how many results the test runners report for the real change, or 0 if that is unknown.
	Reported int `json:"reported,omitempty"`
	// Worked is how long the agent ran, without waits and checks.
	Worked time.Duration `json:"worked,omitempty"`
	Result TrialResult   `json:"result,omitempty"`
}

// TrialResult is how a trial ended. The values are a storage format.
type TrialResult string

// The results.
const (
	// TrialPassed means that the case was solved or, for mining, that the change makes a case.
	TrialPassed TrialResult = "passed"
	TrialFailed TrialResult = "failed"
	// TrialVoid means that a fault, a budget or a person ended the trial, which says nothing about the agent.
	TrialVoid TrialResult = "void"
)

// InEval reports whether the task is part of an eval.
func (o RunOptions) InEval() bool { return o.Trial.Run != "" }

// AdvanceEval is the effect that tells an eval that one of its tasks has ended.
type AdvanceEval struct{}

func (AdvanceEval) effect() {}

// TrialEnded closes a trial. Reason is a sentence.
type TrialEnded struct {
	Result TrialResult
	Reason string
	// Checks are the results that decided, and Reported is as in Trial.
	Checks   []CheckResult
	Reported int
}

func (f TrialEnded) apply(c *change) error {
	if !c.InEval() || !c.NeedsSession() {
		return ErrStale
	}
	if c.Trial.Mining {
		c.Trial.Reported = f.Reported
	}
	c.Verdict = Verdict{Results: f.Checks, LocalDone: true, Done: true}
	c.endTrial(f.Result, f.Reason)
	return nil
}

func (c *change) endTrial(result TrialResult, reason string) {
	c.Inbox = nil
	c.Trial.Result = result
	c.enter(Closed, reason)
	c.do(AdvanceEval{})
}

// refusesInEval reports whether a fact would change a trial's result, or let a person help the agent.
func (t Task) refusesInEval(fact Fact) bool {
	_, isMessage := fact.(MessageReceived)
	return t.InEval() && (t.Phase.Over() || isMessage)
}

// keepInEval follows every fact of a trial, and replaces whatever would reach the remote or wait for a person.
func (c *change) keepInEval(before Task, fact Fact) {
	if !c.InEval() {
		return
	}
	c.Rules.Checks = before.Rules.Checks // The case was mined with them.
	c.Rules.MaxAttempts = 1
	if before.Phase == Working && c.Phase != Working {
		c.Trial.Worked += c.now.Sub(before.PhaseSince)
	}
	_, waitsForBudget := fact.(Deferred)
	switch {
	case c.agentIsDone():
		c.Question = nil
		c.Verdict = Verdict{}
		c.enter(Checking, "")
		c.effects = []Effect{RunSession{}}
	case c.Phase == WaitingForUser:
		c.Question = nil
		c.endTrial(TrialVoid, "A rule asks for a person's approval, and an eval has nobody to give it.")
	case waitsForBudget:
		c.endTrial(TrialVoid, "A budget allows no call of the model.")
	case c.Trial.Result == "" && !c.Phase.Running():
		c.endTrial(TrialVoid, c.Reason)
	}
	c.effects = slices.DeleteFunc(c.effects, func(effect Effect) bool {
		switch effect.(type) {
		case RunSession, EndSession, AdvanceEval:
			return false
		}
		return true
	})
}

// agentIsDone reports whether the agent itself has brought the task to a halt. Its files are then judged as they are.
func (t Task) agentIsDone() bool {
	switch t.Phase {
	case WaitingForUser:
		return t.Question == nil || t.Question.Tool == ""
	case NeedsHuman:
		return t.Escalation.Kind == GaveUp || t.Escalation.Kind == TimedOut
	}
	return t.Phase == InReview
}
