package task

import "slices"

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
