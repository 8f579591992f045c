package task

import (
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	signOffRule    = lazyregexp.New(`(?i)\bdco\b|sign(ed)?[- _]?off|certificate of origin`)
	branchNameRule = lazyregexp.New(`(?i)branch[- _]?(nam|prefix|lint)|branch(es)? (must|should) (be named|` +
		`start|begin|match|follow)`)
)

// MentionsSignOff reports whether a refusal or a check's output is about the sign-off of commits.
func MentionsSignOff(text string) bool { return signOffRule.MatchString(text) }

// BranchPrefixAdvice is the next step when a rule refuses the name of a task's branch.
const BranchPrefixAdvice = "If the branch's name breaks a rule, change the repository's setting branch_prefix and " +
	"start the task again, because a task keeps its branch."

const signOffAdvice = "If commits need a Signed-off-by line, switch on the repository's setting sign_off. " +
	"Commits that are already made stay as they are, so then start the task again."

// settingAdvice names the repository's settings that could cure an escalation. The agent cannot: Handoff names the
// branch and writes the trailers.
func (t Task) settingAdvice(report Escalation) (advice string) {
	observed := report.WhatFailed
	for _, item := range report.Evidence {
		observed += "\n" + item.Title + "\n" + item.Text
	}
	if !t.Rules.SignOff && MentionsSignOff(observed) {
		advice += " " + signOffAdvice
	}
	if !t.Adopted() && branchNameRule.MatchString(observed) && !strings.Contains(report.NextStep, BranchPrefixAdvice) {
		advice += " " + BranchPrefixAdvice
	}
	if report.Kind == GaveUp && t.countFlags(SetupFailed) > 0 {
		advice += " The setup failed too. If that is the cause, fix the setup and choose “Continue”."
	}
	return advice
}
