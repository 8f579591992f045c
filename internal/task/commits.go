package task

import (
	"cmp"
	"slices"
)

// BranchState is the task's branch and the commits that matter on it. docs/architecture.md has a drawing.
type BranchState struct {
	// BaseRef is the branch that the work is meant for, and HeadRef the branch that holds the work.
	BaseRef string `json:"base_ref"`
	HeadRef string `json:"head_ref"`
	// OnDefaultBranch means that the request named no base. BaseRef is then a guess until BaseSHA is set.
	OnDefaultBranch bool   `json:"on_default_branch,omitempty"`
	Origin          Origin `json:"-"`

	// BaseSHA is the commit that the work started from. For an adopted branch, it is that branch's tip at the time.
	BaseSHA string `json:"base_sha,omitempty"`
	// TargetSHA is a commit of BaseRef. It is set for an adopted branch, and when BaseRef is merged into the work.
	TargetSHA string `json:"target_sha,omitempty"`
	// ForkSHA is the merge base of HeadRef and BaseRef. It is set once HeadRef has commits that the task did not make.
	ForkSHA string `json:"fork_sha,omitempty"`
	// HeadSHA is the task's newest commit, and PushedSHA the newest that the remote has.
	HeadSHA   string `json:"head_sha,omitempty"`
	PushedSHA string `json:"pushed_sha,omitempty"`
	// FollowedSHA is the newest commit that a person pushed to HeadRef and that the task has built on.
	FollowedSHA string `json:"followed_sha,omitempty"`
	// Commits lists the commits that ended an attempt or a rewind, oldest first.
	Commits []Commit `json:"commits,omitempty"`

	// Refused means that the remote rejected the push of HeadSHA.
	Refused bool `json:"refused,omitempty"`
	// Hold is set while the push of HeadSHA waits for a person's approval.
	Hold *Hold `json:"hold,omitempty"`
	// ApprovedSHA is the last commit whose push a person approved.
	ApprovedSHA string `json:"approved,omitempty"`
}

// Origin says where a task's branch came from.
type Origin int

// The origins.
const (
	// NewBranch is created by the task's first push.
	NewBranch Origin = iota
	// RestoredBranch belongs to a task that was restored from a backup taken before its first push.
	// The push may have happened since, so the branch may exist.
	RestoredBranch
	// AdoptedBranch existed before the task.
	AdoptedBranch
	// AdoptedPullRequest is an adopted branch that already had a person's pull request.
	AdoptedPullRequest
)

// Commit is the end of one attempt.
type Commit struct {
	SHA     string `json:"sha"`
	Summary string `json:"summary"`
	// Title replaces the summary's subject as the work's title, if the agent gave a new one and changed no file.
	Title string `json:"title,omitempty"`
	// Failed names the checks that failed on the commit.
	Failed []string `json:"failed,omitempty"`
	// Unpushed means that the remote does not have the commit, and Replaced that it never will.
	Unpushed bool `json:"unpushed,omitempty"`
	Replaced bool `json:"replaced,omitempty"`
	// Rewound means that some or all of the commit's work was taken back.
	Rewound bool `json:"rewound,omitempty"`
	// Restores means that a rewind, a revert, an undo or an update made the commit, and not the agent.
	Restores bool `json:"restores,omitempty"`
}

// Short abbreviates a commit's SHA.
func Short(sha string) string { return sha[:min(7, len(sha))] }

// Adopted reports whether the branch existed before the task.
func (b BranchState) Adopted() bool {
	return b.Origin == AdoptedBranch || b.Origin == AdoptedPullRequest
}

// Guest reports whether the task works in a person's pull request, whose description it must leave alone.
func (b BranchState) Guest() bool { return b.Origin == AdoptedPullRequest }

// Tip is the task's newest commit, or its base if it has made none.
func (b BranchState) Tip() string { return cmp.Or(b.HeadSHA, b.BaseSHA) }

// Parent is the commit that the next commit builds on. It skips a withheld commit: pushing a child would push that
// commit too, although the remote refused it or nobody approved it.
func (b BranchState) Parent() string {
	if b.Withheld() {
		return b.Delivered()
	}
	return b.Tip()
}

// Withheld reports whether HeadSHA cannot be pushed, because the remote refused it or it waits for approval.
func (b BranchState) Withheld() bool { return b.Refused || b.Hold != nil }

// Delivered is the newest commit of the task's history that the remote has.
func (b BranchState) Delivered() string { return cmp.Or(b.PushedSHA, b.BaseSHA) }

// Expected is where the remote's branch should be, or "" if it should not exist.
func (b BranchState) Expected() string {
	if b.Adopted() {
		return b.Delivered()
	}
	return b.PushedSHA
}

// Target is the newest commit of the base branch that the task knows.
func (b BranchState) Target() string { return cmp.Or(b.TargetSHA, b.BaseSHA) }

// DiffBase is where the diff and the evidence start, so that they cover everything that a merge would land.
func (b BranchState) DiffBase() string { return cmp.Or(b.ForkSHA, b.WorkBase()) }

// WorkBase is where the task's own changes start. It leaves out the earlier commits of an adopted branch.
func (b BranchState) WorkBase() string {
	if b.Adopted() {
		return b.BaseSHA
	}
	return b.Target()
}

// BranchCommits returns the commits that are on the remote's branch, or on their way there.
func (b BranchState) BranchCommits() []Commit {
	return slices.DeleteFunc(slices.Clone(b.Commits), func(c Commit) bool {
		return c.Replaced || c.Unpushed && b.Withheld()
	})
}

// CurrentAttempts returns the agent's commits that have not been rewound, whose summaries are still true.
func (b BranchState) CurrentAttempts() []Commit {
	return slices.DeleteFunc(slices.Clone(b.Commits), func(c Commit) bool { return c.Rewound || c.Restores })
}

// Following returns the task as it will be once it builds on a commit that a person pushed.
func (t Task) Following(commit string) Task {
	c := change{Task: t}
	c.Commits = slices.Clone(t.Commits)
	c.follow(commit)
	return c.Task
}

// follow makes a commit that a person pushed the task's head.
func (c *change) follow(commit string) {
	c.replaceUnpushed()
	c.moveHead(commit)
	c.PushedSHA = commit
	c.FollowedSHA = commit
}

// markPushed marks the commits up to sha as pushed. If sha is not in the list, it is newer than all, so all are marked.
func (c *change) markPushed(sha string) {
	for i := range c.Commits {
		c.Commits[i].Unpushed = false
		if c.Commits[i].SHA == sha && !c.Commits[i].Replaced {
			return
		}
	}
}

// replaceUnpushed records that the commits which the remote lacks have dropped out of the branch's history.
func (c *change) replaceUnpushed() {
	for i, commit := range c.Commits {
		c.Commits[i].Replaced = commit.Replaced || commit.Unpushed
	}
}
