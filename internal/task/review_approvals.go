package task

import (
	"slices"
	"time"
)

// Approval is one person's approval of one commit.
type Approval struct {
	By     Person    `json:"by"`
	Commit string    `json:"commit"`
	At     time.Time `json:"at"`
	// ReviewID is the ID of the review on GitHub. Later reviews have higher IDs.
	ReviewID int64 `json:"review_id,omitempty"`
}

// builtInAdmin is the account that the first migration creates.
var builtInAdmin = Person{ID: 1}

// IsBuiltInAdmin reports whether this is the account behind the login link and the admin token.
func (p Person) IsBuiltInAdmin() bool { return p.Is(builtInAdmin) }

// mayBe reports whether one person may hold both accounts. Whoever uses the built-in admin may also sign in with
// GitHub. An invited account is another person's, by the word of the admin who invited them.
func (p Person) mayBe(other Person) bool {
	return p.Is(other) || p.IsBuiltInAdmin() && other.Login != "" || other.IsBuiltInAdmin() && p.Login != ""
}

// RequesterIsUnknown reports whether only the built-in admin asked for the work, and its reviewers have GitHub
// accounts. Any one of them may then be the person who asked.
func (t Task) RequesterIsUnknown() bool {
	fromGitHub := func(a Approval) bool { return a.By.Login != "" }
	return t.Requester.IsBuiltInAdmin() && !t.SharesRequest() &&
		(t.OnGitHub || slices.ContainsFunc(t.Review.Approvals, fromGitHub))
}

// Approvals returns the approvals that count. They cover the newest commit, and show that two people have had a part in
// it. Whether their authors still have write access is for the caller to find out.
func (t Task) Approvals() []Approval {
	current := slices.DeleteFunc(slices.Clone(t.Review.Approvals),
		func(a Approval) bool { return !t.Covers(a) || !t.couldCount(a.By) })
	return slices.DeleteFunc(slices.Clone(current), func(a Approval) bool {
		seconded := slices.ContainsFunc(current, func(other Approval) bool { return !other.By.mayBe(a.By) })
		return slices.ContainsFunc(t.Requesters(), a.By.mayBe) && !seconded
	})
}

// IsApproved reports whether the work in review has an approval that counts, and no request for changes.
func (t Task) IsApproved() bool {
	return t.Reviewable() && len(t.Approvals()) > 0 && len(t.Review.ChangeRequests) == 0
}

// couldCount reports whether the person's approval would count, alone or together with another.
func (t Task) couldCount(person Person) bool {
	if t.SharesRequest() {
		return true
	}
	if person.IsBuiltInAdmin() {
		return !person.mayBe(t.Requester)
	}
	return !person.Is(t.Requester)
}

// VoidApprovals returns the approvals that do not count.
func (t Task) VoidApprovals() []Approval {
	counted := t.Approvals()
	return slices.DeleteFunc(slices.Clone(t.Review.Approvals),
		func(a Approval) bool { return slices.Contains(counted, a) })
}

// Covers reports whether an approval is for the newest commit, or for one from which that differs only by clean merges
// of the base.
func (t Task) Covers(a Approval) bool {
	updates := t.Review.CleanUpdates
	return a.Commit == t.HeadSHA || slices.Contains(updates, a.Commit) && slices.Contains(updates, t.HeadSHA)
}

// keepApprovals makes the approvals of the commit before cover the head, which only merges the base into it.
func (c *change) keepApprovals(before string) {
	if !slices.Contains(c.Review.CleanUpdates, before) {
		c.Review.CleanUpdates = []string{before}
	}
	c.Review.CleanUpdates = append(slices.Clone(c.Review.CleanUpdates), c.HeadSHA)
}

// ApprovalBy returns the person's approval, whichever commit it is for.
func (t Task) ApprovalBy(person Person) (Approval, bool) {
	for _, approval := range t.Review.Approvals {
		if approval.By.Is(person) {
			return approval, true
		}
	}
	return Approval{}, false
}

// ApprovedBy reports whether the person's approval covers the newest commit.
func (t Task) ApprovedBy(person Person) bool {
	approval, found := t.ApprovalBy(person)
	return found && t.Covers(approval)
}

// MayApprove reports whether the person's approval could count, or would end their own request for changes.
func (t Task) MayApprove(person Person) bool {
	return t.couldCount(person) || t.HasChangeRequestBy(person)
}

// CommitApproved is a person's approval of exactly that commit.
type CommitApproved struct {
	By       Person
	Commit   string
	ReviewID int64
}

func (f CommitApproved) apply(c *change) error {
	if !c.Reviewable() || f.Commit != c.HeadSHA || !c.MayApprove(f.By) {
		return ErrStale
	}
	c.Review.Approve(Approval{By: f.By, Commit: f.Commit, At: c.now, ReviewID: f.ReviewID})
	c.noteReview(LastReview{By: f.By, Commit: f.Commit, At: c.now})
	c.forgetRefusedMerge()
	if len(c.Approvals()) > 0 {
		c.reviewed(c.now)
	}
	if len(c.MergeRules().Blockers) > 0 {
		c.do(Sync{}) // The approval may have met a rule.
	}
	return nil
}

// ApprovalWithdrawn takes back the approval that a person gave.
type ApprovalWithdrawn struct{ Of Person }

func (f ApprovalWithdrawn) apply(c *change) error {
	if _, found := c.ApprovalBy(f.Of); !found || c.Phase.Over() {
		return ErrStale
	}
	c.withdrawApproval(f.Of)
	return nil
}

// withdrawApproval removes the person's approval, if they have given one.
func (c *change) withdrawApproval(person Person) {
	if approval, found := c.ApprovalBy(person); found {
		c.Review.Forget(person)
		c.retract(approval.ReviewID)
	}
}
