package task

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// ConflictChanged means that GitHub now says whether the pull request conflicts with its base.
type ConflictChanged struct{ Conflicted bool }

func (f ConflictChanged) apply(c *change) error {
	if c.Conflicted == f.Conflicted || c.Phase.Over() {
		return ErrStale
	}
	c.Conflicted = f.Conflicted
	c.updatePullRequest()
	c.do(Sync{})
	return nil
}

// CanResolveConflicts reports whether to offer that as a follow-up.
func (t Task) CanResolveConflicts() bool { return t.Conflicted && t.Phase.Idle() }

// AsksAboutConflicts reports whether a request on a conflicted pull request should have the base merged in.
func AsksAboutConflicts(text string) bool { return strings.Contains(strings.ToLower(text), "conflict") }

// BaseMerged means that the files now include the base branch at Commit, which the next commit records.
type BaseMerged struct {
	Commit    string
	Conflicts []string
}

func (f BaseMerged) apply(c *change) error {
	if c.Phase != Working || !c.WantsMerge {
		return ErrStale
	}
	c.WantsMerge, c.Merging, c.TargetSHA, c.ForkSHA, c.BaseFailures = false, true, f.Commit, f.Commit, nil
	c.Conflicted = c.Conflicted && c.OnGitHub // Elsewhere nobody will say that it has passed.
	c.tellOfMerge(fmt.Sprintf("Handoff merged origin/%s, at %s, into your files.", c.BaseRef, Short(f.Commit)), f.Conflicts)
	return nil
}

// BranchMoved means that a person pushed Commit to the task's branch, and that the files now include it.
type BranchMoved struct {
	Commit    string
	Conflicts []string
}

func (f BranchMoved) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	ownWork := c.FromBackup && c.Expected() == ""
	c.follow(f.Commit)
	if ownWork {
		c.tellOfMerge("Handoff was restored from a backup. What you pushed after it was taken, up to "+Short(f.Commit)+", is now in your files.", f.Conflicts)
		c.Inbox = append(c.Inbox[1:], c.Inbox[0]) // The prompt may still be unread, and comes first.
		return nil
	}
	c.tellOfMerge("A person pushed to your branch, which is now at "+Short(f.Commit)+". Their changes are in your files; keep them.", f.Conflicts)
	return nil
}

func (c *change) tellOfMerge(notice string, conflicts []string) {
	if len(conflicts) > 0 {
		c.Unresolved = true
		notice += " These files have conflicts that you must resolve: " + untrusted.Line(strings.Join(conflicts, ", "), 2000)
	}
	c.Inbox = slices.Insert(c.Inbox, 0, Message{Text: notice})
}

// ConflictsLeft means that the agent answered while Files still had a merge's markers. Nothing is committed.
type ConflictsLeft struct{ Files []string }

func (f ConflictsLeft) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	files := strings.Join(f.Files, ", ")
	// After an escalation it stays unread, for when the task resumes.
	c.Inbox = append(c.Inbox, Message{Text: "Your work cannot be committed, because these files still have conflict markers: " +
		untrusted.Line(files, 2000) + ". Resolve each conflict, keeping what both sides meant, and remove the markers."})
	if !c.Reminded || c.personIsWaiting() {
		c.Reminded = true
		c.queue("Resolving conflicts")
		return nil
	}
	c.escalate(Escalation{
		Kind:       GaveUp,
		WhatFailed: "The agent left conflicts unresolved in " + untrusted.Line(files, 200) + ".",
		Tried:      []string{"Handoff named the files and gave the agent another go. Its work is kept, and was not pushed."},
		NextStep:   "Read the diff on the task's page, then tell the agent how to settle each conflict.",
	})
	return nil
}

// committed moves the head to a commit of the agent's.
func (c *change) committed(commit string) {
	c.Merging = c.Merging && commit == c.HeadSHA
	c.moveHead(commit)
}
