package task

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/untrusted"
)

// MergeState is the progress of merging other people's commits into the task's files.
type MergeState struct {
	// Behind means that the base has commits which the branch lacks, and Conflicted that the two do not merge cleanly.
	Behind     bool      `json:"behind,omitempty"`
	Conflicted bool      `json:"conflicted,omitempty"`
	BaseMerge  BaseMerge `json:"-"`
	Markers    Markers   `json:"-"`
}

// BaseMerge is how far a merge of the base branch has come.
type BaseMerge int

// The steps of a merge of the base branch.
const (
	NoMerge BaseMerge = iota
	// MergeWanted means that a person asked for the merge. The next session makes it.
	MergeWanted
	// MergeUncommitted means that the files include the base. The next commit gets it as a second parent.
	MergeUncommitted
)

// Markers says whether the task's files may contain conflict markers.
type Markers int

// The states of conflict markers.
const (
	NoMarkers Markers = iota
	// MarkersLeft means that a merge wrote markers, for the agent to resolve.
	MarkersLeft
	// MarkersReported means that the agent finished with markers left and was told so. The next time, it escalates.
	MarkersReported
)

// Merging reports whether the files include a merge of the base that has not been committed.
func (m MergeState) Merging() bool { return m.BaseMerge == MergeUncommitted }

// Unresolved reports whether the files may contain conflict markers.
func (m MergeState) Unresolved() bool { return m.Markers != NoMarkers }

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

var resolveCommand = lazyregexp.New(
	`(?i)^\s*(@[\w-]+\W+)?(please\W+)?(resolve|fix)( (the|these|all|any))*( merge)? conflicts?\b`,
)

// AsksToResolveConflicts reports whether a message starts with the command "resolve the conflicts". A comment on
// GitHub has no button to press, and Copilot's users know these words.
func AsksToResolveConflicts(text string) bool { return resolveCommand.MatchString(text) }

// BaseMerged means that the files now include the base branch at Commit, which the next commit records.
type BaseMerged struct {
	Commit    string
	Conflicts []string
}

func (f BaseMerged) apply(c *change) error {
	if c.Phase != Working || c.BaseMerge != MergeWanted {
		return ErrStale
	}
	c.BaseMerge = MergeUncommitted
	c.includeBase(f.Commit)
	c.Unsettled = c.Unsettled || len(f.Conflicts) > 0 // Not every conflict has markers.
	// GitHub reports when a pull request's conflict is gone.
	c.Conflicted = c.Conflicted && c.PullRequest.Exists()
	c.tellOfMerge(fmt.Sprintf("Handoff merged origin/%s, at %s, into your files.", c.BaseRef, Short(f.Commit)),
		f.Conflicts)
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
	ownWork := c.Origin == RestoredBranch && c.Expected() == ""
	c.follow(f.Commit)
	if ownWork {
		c.tellOfMerge("Handoff was restored from a backup. What you pushed after it was taken, up to "+
			Short(f.Commit)+", is now in your files.", f.Conflicts)
		c.Inbox = append(c.Inbox[1:], c.Inbox[0]) // The prompt may still be unread, and comes first.
		return nil
	}
	c.tellOfMerge("A person pushed to your branch, which is now at "+Short(f.Commit)+
		". Their changes are in your files; keep them.", f.Conflicts)
	return nil
}

// tellOfMerge puts a notice of a merge first in the inbox.
func (c *change) tellOfMerge(notice string, conflicts []string) {
	if len(conflicts) > 0 {
		c.Markers = max(c.Markers, MarkersLeft)
		notice += " These files have conflicts that you must resolve: " + untrusted.Line(strings.Join(conflicts, ", "),
			2000)
	}
	c.Inbox = slices.Insert(c.Inbox, 0, Message{Text: notice})
}

// ConflictsLeft means that the agent answered while Files still had a merge's markers. Nothing is committed.
type ConflictsLeft struct{ Files []string }

func (f ConflictsLeft) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	c.Uncommitted = true
	files := strings.Join(f.Files, ", ")
	if c.Markers != MarkersReported || c.personIsWaiting() {
		c.Inbox = append(c.Inbox, Message{
			Text: "Your work cannot be committed, because these files still have conflict markers: " +
				untrusted.Line(files, 2000) +
				". Resolve each conflict, keeping what both sides meant, and remove the markers.",
		})
		c.Markers = MarkersReported
		c.queue("Resolving conflicts")
		return nil
	}
	c.escalate(Escalation{
		Kind:       GaveUp,
		WhatFailed: "The agent left conflicts unresolved in " + untrusted.Line(files, 200) + ".",
		Tried: []string{
			"Handoff named the files and gave the agent another go. Its work is kept, and was not pushed.",
		},
		NextStep: "Read the diff on the task's page, then tell the agent how to settle each conflict.",
	})
	return nil
}

// committed moves the head to the agent's commit. A new commit records any merge that was under way.
func (c *change) committed(commit string) {
	if c.Merging() && commit != c.HeadSHA {
		c.BaseMerge = NoMerge
	}
	c.moveHead(commit)
}
