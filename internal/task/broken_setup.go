package task

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// SetupCheck is the name under which a run of the setup steps counts as a check.
const SetupCheck = "Setup steps"

// SetupFailure says why an environment is incomplete.
type SetupFailure struct {
	// Cause is a sentence. Output is the log of the step or the service that failed, if there is one.
	Cause, Output string
	// FixedOnBase means that the base has a fix which the task's branch lacks.
	FixedOnBase bool
}

// flagBrokenSetup follows the local checks. An update of the branch may have brought the fix for an earlier failure.
func (c *change) flagBrokenSetup(broken *SetupFailure) {
	if c.Updating() && len(c.Verdict.Results) > 0 {
		c.dropFlags(SetupFailed)
	}
	if broken != nil && c.countFlags(SetupFailed) == 0 {
		flag := Flag{Kind: SetupFailed, Detail: broken.Cause + " The checks ran in an incomplete environment."}
		c.Flags = slices.Concat([]Flag{flag}, c.Flags)
	}
}

// askToFixSetup escalates checks that failed in a broken environment, unless a person's message comes first.
func (c *change) askToFixSetup(broken SetupFailure) {
	if c.personIsWaiting() {
		c.restart()
		return
	}
	setupLog := Evidence{Title: "The setup", Text: strings.TrimSpace(broken.Cause + "\n" + broken.Output)}
	onDefaultBranch := len(c.Pins) > 0 && c.BaseRef == c.Pins[0].Ref
	escalation := Escalation{
		Kind: SetupBroken,
		// Every task on the default branch has this environment. Another base may have broken only its own.
		Shared:     onDefaultBranch,
		WhatFailed: "The checks failed in a broken environment. " + untrusted.Sentence(broken.Cause),
		Tried:      []string{"The agent was not asked to revise, because the setup fails without its work too."},
		Evidence:   append([]Evidence{setupLog}, evidenceOf(c.Verdict.Failures())...),
		NextStep: "First fix the setup, on the default branch or in the repository's settings. " +
			"Then choose “Continue” on the task's page, which runs the setup and the checks again on the same work.",
	}
	if broken.FixedOnBase {
		escalation.Shared = false
		escalation.WhatFailed = "This branch lacks the fix to the setup that " + c.BaseRef + " has. " +
			untrusted.Sentence(broken.Cause)
		escalation.NextStep = "Choose “Update branch” on the task's page, " +
			"which merges the fix and runs the setup and the checks again."
	}
	if broken.FixedOnBase && onDefaultBranch && !c.Guest() {
		escalation.Shared = true
		escalation.Until = BaseIsMended
		escalation.BaseCheck = BaseCheck{Base: c.BaseRef, Name: SetupCheck, Source: InSandbox}
		escalation.NextStep = "Nothing: Handoff merges " + c.BaseRef + " into the task's branch and checks it again."
	}
	c.escalate(escalation)
}
