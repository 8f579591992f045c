package task

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/untrusted"
)

// EscalationKind groups escalations by cause.
type EscalationKind string

// The causes of an escalation.
const (
	ChecksFailed EscalationKind = "checks_failed"
	// SetupBroken means that checks failed in an environment that was broken whatever the agent did.
	SetupBroken EscalationKind = "setup_failed"
	// Blocked is a fault that trying again cannot cure.
	Blocked EscalationKind = "blocked"
	// GaveUp means that the agent said it was blocked, or that a stop hook was never satisfied.
	GaveUp EscalationKind = "gave_up"
	// Outage is a transient fault that outlasted its budget.
	Outage   EscalationKind = "outage"
	TimedOut EscalationKind = "timed_out"
	// OverBudget means that a budget is spent, or cannot be measured.
	OverBudget EscalationKind = "budget"
)

// Escalation is the four-part report that a person gets.
type Escalation struct {
	Kind       EscalationKind `json:"kind"`
	WhatFailed string         `json:"what_failed"`
	Tried      []string       `json:"tried"`
	Evidence   []Evidence     `json:"evidence,omitempty"`
	NextStep   string         `json:"next_step"`
	// Shared means that the cause affects other tasks too, so they all report it in one issue.
	Shared bool `json:"shared,omitempty"`
	// Until is set if the task goes on by itself once its cause is gone.
	Until Recovery `json:"until,omitempty"`
	// ResumesIn is the phase that the end of an outage takes the task to.
	ResumesIn Phase `json:"resumes_in,omitempty"`
	// Image is the image to ask for, for RegistryAnswers.
	Image string `json:"image,omitempty"`
	// BaseCheck is the check that fails on the base, for BaseIsMended.
	BaseCheck BaseCheck `json:"base_check,omitzero"`
}

// Recovery is what ends an escalation without a person. The values are a storage format.
type Recovery string

// The recoveries.
const (
	// WorkIsPublished means that the push or the pull request, which is still being tried, has succeeded.
	WorkIsPublished Recovery = "published"
	RemoteAnswers   Recovery = "remote"
	ModelAnswers    Recovery = "model"
	RegistryAnswers Recovery = "registry"
	BaseIsMended    Recovery = "base"
)

// WaitsUntil reports whether the task has escalated until the recovery.
func (t Task) WaitsUntil(recovery Recovery) bool {
	return t.Escalation != nil && t.Escalation.Until == recovery
}

// isForChecks reports whether the agent had finished, and the checks then failed.
func (e Escalation) isForChecks() bool { return e.Kind == ChecksFailed || e.Kind == SetupBroken }

// Evidence is a log or an error, as the harness saw it.
type Evidence struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// InOutage reports whether the task has escalated for a cause that affects other tasks too.
func (t Task) InOutage() bool { return t.Escalation != nil && t.Escalation.Shared }

// SharedCause returns the escalation that the task shares with others, or nil. A task keeps sharing a check that fails
// on the base while its branch is updated and checked again.
func (t Task) SharedCause() *Escalation {
	switch {
	case t.InOutage():
		return t.Escalation
	case t.rechecksBase():
		return t.Paused.Escalation
	}
	return nil
}

// sharedState is all that a shared issue, and the job that watches its cause, depend on.
type sharedState struct {
	shares, escalated bool
	check             BaseCheck
}

func (t Task) sharedState() sharedState {
	cause := t.SharedCause()
	if cause == nil {
		return sharedState{}
	}
	return sharedState{shares: true, escalated: t.InOutage(), check: cause.BaseCheck}
}

// ReportIssue is the issue that has the task's escalation.
func (t Task) ReportIssue() Link {
	if t.InOutage() {
		return t.OutageIssue
	}
	return t.NeedsHumanIssue
}

// escalate stops the agent, saves its work and asks a person for help.
func (c *change) escalate(report Escalation) {
	c.interrupt()
	c.updatePullRequest()
	c.report(report)
}

// report enters NeedsHuman, and has the report published.
func (c *change) report(report Escalation) {
	report.Tried = append(c.attemptsSoFar(), report.Tried...)
	if len(report.Tried) == 0 {
		report.Tried = []string{"No attempt was finished."}
	}
	report.NextStep += c.settingAdvice(report)
	c.enter(NeedsHuman, report.WhatFailed)
	c.Escalation = &report
	c.updateNeedsHumanIssue()
	c.updateIssueComment()
	c.reply()
}

func (c *change) updateNeedsHumanIssue() {
	if c.OnGitHub && c.Phase == NeedsHuman && !c.InOutage() {
		c.do(NeedsHumanIssue)
	}
}

func (t Task) attemptsSoFar() []string {
	var tried []string
	for i, commit := range t.CurrentAttempts() {
		line := fmt.Sprintf("Attempt %d, commit %s: %s", i+1, Short(commit.SHA),
			untrusted.Sentence(untrusted.Line(commit.Summary, 200)))
		if len(commit.Failed) > 0 {
			line += " Failed: " + untrusted.Line(strings.Join(commit.Failed, ", "), 200) + "."
		}
		tried = append(tried, line)
	}
	return tried
}

func (t Task) checksEscalation(when string) Escalation {
	failures := t.Verdict.Failures()
	if t.failsOnlyAsTheBaseDoes() {
		return t.baseEscalation()
	}
	subject := "The check %s still fails %s."
	if len(failures) > 1 {
		subject = "The checks %s still fail %s."
	}
	report := Escalation{
		Kind:       ChecksFailed,
		WhatFailed: fmt.Sprintf(subject, untrusted.Line("“"+strings.Join(namesOf(failures), "”, “")+"”", 200), when),
		Evidence:   evidenceOf(failures),
		NextStep: fmt.Sprintf("Read the failing output. Then send the agent what it is missing from the task's page, "+
			"or finish the work yourself on the branch %s.", t.HeadRef),
	}
	if _, account := t.Headline(t.Summary); account != "" {
		report.Tried = []string{
			"The agent's last word: " + untrusted.Line(strings.Join(strings.Fields(account), " "), 1000),
		}
	}
	return report
}

func faultEscalation(cause fault.Fault) Escalation {
	whatFailed, _ := fault.Describe(&cause)
	report := Escalation{
		Kind:       Outage,
		Shared:     cause.Kind != fault.Deterministic || cause.Widespread,
		WhatFailed: untrusted.Sentence(untrusted.Line(whatFailed, 300)),
		Evidence:   []Evidence{{Title: "The error", Text: untrusted.Clip(cause.Error(), 8000)}},
		NextStep:   strings.TrimSpace(cause.Fix + " Then choose “Continue” on the task's page; finished work is kept."),
	}
	if cause.Fix == "" {
		report.NextStep = "Once the cause is gone, choose “Continue” on the task's page; finished work is kept."
	}
	switch cause.Kind {
	case fault.Deterministic:
		report.Kind = Blocked
		report.Tried = []string{"Handoff did not retry, because this fault does not pass by itself."}
	case fault.RateLimited:
		report.Tried = []string{
			fmt.Sprintf("Handoff waits for a rate limit for up to %.0f hours.", RateLimitDeadline.Hours()),
		}
	case fault.Transient:
		report.Tried = []string{fmt.Sprintf("Handoff tried %d times, with pauses between.", MaxOutages)}
		if cause.Service != "" {
			report.Tried = []string{fmt.Sprintf("Handoff kept trying, and %s kept failing.", cause.Service)}
		}
	}
	return report
}
