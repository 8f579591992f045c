package task

import (
	"cmp"
	"slices"
)

// Commit is the end of one attempt.
type Commit struct {
	SHA     string `json:"sha"`
	Summary string `json:"summary"`
	// Failed names the checks that failed on it.
	Failed []string `json:"failed,omitempty"`
	// Unpushed means that the remote does not have it, and Replaced that it never will.
	Unpushed bool `json:"unpushed,omitempty"`
	Replaced bool `json:"replaced,omitempty"`
	// Rewound means that some or all of its work was taken back, and Restores that it is a rewind's, a revert's or an undo's.
	Rewound  bool `json:"rewound,omitempty"`
	Restores bool `json:"restores,omitempty"`
}

// Short abbreviates a commit's name.
func Short(sha string) string { return sha[:min(7, len(sha))] }

// Tip is the task's newest commit, or its base.
func (t Task) Tip() string { return cmp.Or(t.HeadSHA, t.BaseSHA) }

// Parent is the commit that the next one builds on. What was refused or never approved is left out of
// the history, or it would be refused again, or published after the agent had removed it.
func (t Task) Parent() string {
	if t.Withheld() {
		return t.Delivered()
	}
	return t.Tip()
}

// Withheld reports whether HeadSHA is kept from the remote.
func (t Task) Withheld() bool { return t.Refused || t.Hold != nil }

// Delivered is the newest commit of the task's history that the remote has.
func (t Task) Delivered() string { return cmp.Or(t.PushedSHA, t.BaseSHA) }

// Expected is where the remote's branch should be, or "" if it should not exist.
func (t Task) Expected() string {
	if t.Adopted {
		return t.Delivered()
	}
	return t.PushedSHA
}

// Target is the newest commit of the base branch that the task knows.
func (t Task) Target() string { return cmp.Or(t.TargetSHA, t.BaseSHA) }

// DiffBase is what the diff and the evidence are measured from, so that they cover all that a merge would land.
func (t Task) DiffBase() string { return cmp.Or(t.ForkSHA, t.WorkBase()) }

// WorkBase is what the task's own changes are measured from.
func (t Task) WorkBase() string {
	if t.Adopted {
		return t.BaseSHA
	}
	return t.Target()
}

// BranchCommits leaves out the commits that were replaced, or are kept from the remote.
func (t Task) BranchCommits() []Commit {
	return slices.DeleteFunc(slices.Clone(t.Commits), func(c Commit) bool { return c.Replaced || c.Unpushed && t.Withheld() })
}

// StandingCommits are the agent's attempts whose summaries are still true.
func (t Task) StandingCommits() []Commit {
	return slices.DeleteFunc(slices.Clone(t.Commits), func(c Commit) bool { return c.Rewound || c.Restores })
}

// follow has the task go on from a commit that the remote has.
func (c *change) follow(commit string) {
	c.replaceUnpushed()
	c.moveHead(commit)
	c.PushedSHA, c.FollowedSHA = commit, commit
}

// markPushed takes a commit that ended no attempt for the head, which has all the others behind it.
func (c *change) markPushed(sha string) {
	for i := range c.Commits {
		if c.Commits[i].Unpushed = false; c.Commits[i].SHA == sha && !c.Commits[i].Replaced {
			return
		}
	}
}

// replaceUnpushed records that the history goes on from what the remote has.
func (c *change) replaceUnpushed() {
	for i, commit := range c.Commits {
		c.Commits[i].Replaced = commit.Replaced || commit.Unpushed
	}
}
