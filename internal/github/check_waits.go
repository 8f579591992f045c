package github

import (
	"cmp"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// GitHub has no state for a bot's check that waits for a person, so these patterns recognise the common ones.
var (
	// agreementCheck matches names such as license/cla, cla/google, EasyCLA and CLAAssistant.
	agreementCheck = lazyregexp.New(`(?i)^((license|verification)/)?(easy)?cla([ _-]?(assistant|bot|check|signed)` +
		`|/[\w-]+)?$`)
	draftNotice    = lazyregexp.New(`(?i)\b(draft|work in progress)\b`)
	approvalNotice = lazyregexp.New(`(?i)\b(approvals?|approved?)\b`)
)

// whoMustAct says what a person must do before the check can pass. It is empty if the check waits for nobody.
func (c Check) whoMustAct() string {
	if c.State == CheckPassed || c.WasCutShort() {
		return ""
	}
	notice := cmp.Or(c.status.GetDescription(), c.run.GetOutput().GetTitle())
	isPending := c.State == CheckPending
	var action string
	switch {
	case agreementCheck.MatchString(c.Name) && (!isPending || c.status != nil):
		action = "The commits' authors must sign the contributor agreement, or its owner must exempt them."
	case c.Outcome == "waiting":
		action = "A reviewer of the job's environment must approve it on GitHub."
	case c.Outcome == "action_required" && c.run == nil:
		action = "A writer must approve the workflow run on GitHub."
	case c.Outcome == "action_required":
		action = "A writer must do what the check asks for on GitHub."
	case isPending && draftNotice.MatchString(notice):
		action = MarkReadyAction
	case isPending && approvalNotice.MatchString(notice):
		action = "A reviewer must give the approval that the check asks for on GitHub."
	default:
		return ""
	}
	if notice != "" {
		action += " The check says: " + notice
	}
	return action
}

// MarkReadyAction is what a person must do for a check that waits while the pull request is a draft.
const MarkReadyAction = "A writer must mark the pull request ready."
