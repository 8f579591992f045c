package task

import (
	"fmt"
	"slices"
	"strings"
)

const planWaits = "The agent's plan needs approval."

const planApprovedNotice = "Your plan is approved, and you may now edit. Carry it out. " +
	"Whatever your commands changed while you were planning is gone."

const planEditedNotice = "A person has edited your plan. This version replaces yours:\n\n"

// Plan is what the agent of a plan-first task proposes to do.
type Plan struct {
	Text string `json:"text"`
	// Revision counts the proposals, so that a late approval cannot cover the next one.
	Revision   int    `json:"revision"`
	ApprovedBy string `json:"approved_by,omitempty"`
	Approved   bool   `json:"approved,omitempty"`
	// Turn is the number of the turn that proposed the plan.
	Turn int `json:"turn,omitempty"`
	// EditedBy names the person who wrote this revision, if the agent did not. EditUntold is set until the agent has
	// been sent it.
	EditedBy   string `json:"edited_by,omitempty"`
	EditUntold bool   `json:"edit_untold,omitempty"`
}

// Planning reports whether the agent may not edit yet.
func (t Task) Planning() bool { return t.PlanFirst() && !t.Plan.Approved }

// AwaitsPlanApproval reports whether a person may approve the plan now. If a push is held too, the plan goes first,
// unless a rewind has removed the plan's text.
func (t Task) AwaitsPlanApproval() bool {
	return t.Planning() && t.Plan.Revision > 0 && t.Phase == WaitingForUser && t.Question == nil &&
		(t.Hold == nil || t.Plan.Text != "")
}

// PlanProposed is the agent's answer while it may not edit. It costs no attempt.
type PlanProposed struct {
	Text string
	Turn int
}

func (f PlanProposed) apply(c *change) error {
	if c.Phase != Working || !c.Planning() {
		return ErrStale
	}
	c.forgetFaults()
	c.Question = nil
	c.Answers = nil
	c.Plan = Plan{Text: f.Text, Revision: c.Plan.Revision + 1, Turn: f.Turn}
	if c.personIsWaiting() {
		c.restart()
		return nil
	}
	c.enter(WaitingForUser, planWaits)
	c.updateIssueComment()
	c.reply()
	return nil
}

// PlanEdited replaces the waiting plan with a person's version, which is the next revision.
type PlanEdited struct {
	Revision int
	Text     string
	By       Person
}

func (f PlanEdited) action(t Task) Action {
	return Action{
		Name:   "plan.edited",
		Detail: fmt.Sprintf("Revision %d: %s", t.Plan.Revision, excerpt(f.Text)),
		Told:   "edited the plan",
	}
}

func (f PlanEdited) apply(c *change) error {
	if !c.AwaitsPlanApproval() || f.Revision != c.Plan.Revision {
		return ErrStale
	}
	c.askedBy(f.By)
	c.Plan = Plan{Text: f.Text, Revision: f.Revision + 1, Turn: c.Plan.Turn, EditedBy: f.By.Name, EditUntold: true}
	c.updateIssueComment()
	return nil
}

// tellEditedPlan sends the agent a person's version of its plan, ahead of whatever has resumed the task.
func (c *change) tellEditedPlan() {
	if c.Plan.EditUntold {
		c.Plan.EditUntold = false
		c.Inbox = slices.DeleteFunc(c.Inbox, isEditedPlan)
		c.Inbox = slices.Insert(c.Inbox, 0, Message{Text: planEditedNotice + c.Plan.Text})
	}
}

func isEditedPlan(m Message) bool {
	return m.Author == "" && strings.HasPrefix(m.Text, planEditedNotice)
}

// PlanApproved lets the agent edit.
type PlanApproved struct {
	Revision int
	By       string
}

func (f PlanApproved) action(t Task) Action {
	return Action{
		Name:   "plan.approved",
		Detail: fmt.Sprintf("Revision %d: %s", f.Revision, excerpt(t.Plan.Text)),
		Told:   "approved the plan",
	}
}

func (f PlanApproved) apply(c *change) error {
	if !c.AwaitsPlanApproval() || f.Revision != c.Plan.Revision {
		return ErrStale
	}
	c.Plan.Approved = true
	c.Plan.ApprovedBy = f.By
	c.Inbox = append(c.Inbox, Message{Text: planApprovedNotice})
	c.restart()
	c.updateIssueComment()
	return nil
}

// dropPlan drops the plan and its approval if a rewind to before the turn removes the plan from the conversation. It
// returns the dropped plan, for an undo.
func (c *change) dropPlan(turn int) (dropped Plan) {
	if turn == 0 || turn > max(c.Plan.Turn, 1) {
		return Plan{}
	}
	dropped = c.Plan
	c.Plan = Plan{Revision: c.Plan.Revision}
	c.Inbox = slices.DeleteFunc(c.Inbox, Message{Text: planApprovedNotice}.Equal)
	c.Inbox = slices.DeleteFunc(c.Inbox, isEditedPlan)
	return dropped
}
