// Package task is the lifecycle: one pure function, Task.Apply, from a task and a fact to the
// next task and its effects. It does no I/O.
package task

import (
	"encoding/json"
	"time"

	"github.com/handoff/handoff/internal/event"
)

// Task is one delegated piece of work. It is stored as JSON, so its tags are a storage format.
type Task struct {
	ID        string `json:"id"`
	Repo      string `json:"repo"`
	Title     string `json:"title"`
	Prompt    string `json:"prompt"`
	Requester Person `json:"requester"`
	// Model is an admin's name for a model; empty means the default.
	Model string `json:"model,omitempty"`
	// Agent is the ID of the profile that leads the task; empty means the default agent.
	Agent string `json:"agent,omitempty"`
	// AgentOptions is the SDK's agent configuration, if the task was submitted with one.
	AgentOptions json.RawMessage `json:"agent_options,omitempty"`
	OnGitHub     bool            `json:"on_github,omitempty"`
	// Issue is the issue whose assignment started the task.
	Issue Link `json:"issue,omitzero"`
	// Thread is the comment or review that awaits the task's reply.
	Thread Thread `json:"thread,omitzero"`
	// EarlierThreads asked before it, and await the same reply. ReplyOwed is set until that is published.
	EarlierThreads []Thread `json:"earlier_threads,omitempty"`
	ReplyOwed      bool     `json:"reply_owed,omitempty"`
	// Outsider means that the agent was given text by someone without write access.
	Outsider bool `json:"outsider,omitempty"`
	// Trigger names what started the task on GitHub. One trigger starts one task.
	Trigger          string `json:"trigger,omitempty"`
	WantsPullRequest bool   `json:"wants_pull_request,omitempty"`
	Rules            Rules  `json:"rules"`
	// PlanFirst keeps the agent from editing until its Plan is approved.
	PlanFirst  bool        `json:"plan_first,omitempty"`
	Plan       Plan        `json:"plan,omitzero"`
	Duplicates []Duplicate `json:"duplicates,omitempty"`
	// TestsSetup means that the task runs its base branch's setup steps, and no agent.
	TestsSetup bool `json:"tests_setup,omitempty"`
	// RunsOn has the labels that its worker needs, once a worker has turned out to lack them.
	RunsOn []string `json:"runs_on,omitempty"`
	// Pins say where the task's profiles, skills, instructions and hooks come from. They are set with BaseSHA.
	Pins []Pin `json:"pins,omitempty"`

	Phase Phase `json:"phase"`
	// Reason says what a running task waits for, or why an idle one rests.
	Reason string `json:"reason,omitempty"`
	// Inbox holds the messages that the agent has not read.
	Inbox []Message `json:"inbox,omitempty"`
	// Question is what the agent waits on. Answers holds the replies of this attempt, by question.
	Question *event.Question         `json:"question,omitempty"`
	Answers  map[string]event.Answer `json:"answers,omitempty"`
	// Attempts counts finished attempts since a person last asked for something.
	Attempts int `json:"attempts"`
	// Outages counts transient faults since the last finished turn.
	Outages          int       `json:"outages,omitempty"`
	RateLimitedSince time.Time `json:"rate_limited_since,omitzero"`

	BaseRef string `json:"base_ref"`
	// OnDefaultBranch means that no base was named. BaseRef is then a guess until BaseSHA is set.
	OnDefaultBranch bool   `json:"on_default_branch,omitempty"`
	BaseSHA         string `json:"base_sha,omitempty"`
	// TargetSHA is the base branch's commit, where that is not BaseSHA: in an adopted branch, and after a merge.
	TargetSHA string `json:"target_sha,omitempty"`
	// ForkSHA is the newest commit that the branch shares with its base, where the branch has commits that the task did not make.
	ForkSHA string `json:"fork_sha,omitempty"`
	// Adopted means that HeadRef was there before, and BaseSHA is its commit. Guest means that its pull request was too.
	Adopted bool   `json:"adopted,omitempty"`
	Guest   bool   `json:"guest,omitempty"`
	HeadRef string `json:"head_ref"`
	// HeadSHA is the task's newest commit, and PushedSHA the newest that the remote has.
	HeadSHA   string `json:"head_sha,omitempty"`
	PushedSHA string `json:"pushed_sha,omitempty"`
	// Refused means that the remote would not take HeadSHA.
	Refused bool `json:"refused,omitempty"`
	// FromBackup means that the task was restored as it stood before its first push, so its branch may exist already.
	FromBackup bool `json:"from_backup,omitempty"`
	// Hold is set while HeadSHA waits for approval, and Approved is the commit that last got it.
	Hold     *Hold  `json:"hold,omitempty"`
	Approved string `json:"approved,omitempty"`
	// Conflicted is GitHub's word on the pull request. WantsMerge asks for the base to be merged
	// into the files, and Merging means that it has been, and is not yet committed.
	Conflicted bool `json:"conflicted,omitempty"`
	WantsMerge bool `json:"wants_merge,omitempty"`
	Merging    bool `json:"merging,omitempty"`
	// Unresolved means that a merge left conflict markers in the files, and Reminded that the agent has had its second go.
	Unresolved bool `json:"unresolved,omitempty"`
	Reminded   bool `json:"reminded,omitempty"`
	// FollowedSHA is the newest commit of a person's that the task has built on.
	FollowedSHA string `json:"followed_sha,omitempty"`
	// Summary is the agent's newest answer. It is the model's word, not evidence.
	Summary string `json:"summary,omitempty"`
	// Commits lists the commits that ended an attempt, oldest first.
	Commits []Commit `json:"commits,omitempty"`
	Flags   []Flag   `json:"flags,omitempty"`
	// InspectedSHA is HeadSHA once Flags has what its diff shows.
	InspectedSHA string `json:"inspected_sha,omitempty"`
	// Size is that of the stored diff.
	Size Size `json:"size,omitzero"`
	// CodeOwners own the changed files, as "@login", "@org/team" or an address. Claimant has taken the task on.
	CodeOwners []string `json:"code_owners,omitempty"`
	Claimant   Person   `json:"claimant,omitzero"`
	// Verdict is what the checks have said of HeadSHA.
	Verdict Verdict `json:"verdict,omitzero"`

	// Rewinds are those since the agent last ran, oldest first. Restorations counts every rewind, revert, undo and TurnKept.
	Rewinds      []Rewind `json:"rewinds,omitempty"`
	Restorations int      `json:"restorations,omitempty"`
	// Unattended means that HeadSHA is a rewind's or a revert's, so a failed check does not wake the agent.
	Unattended bool `json:"unattended,omitempty"`
	// CutShort means that the agent had not finished when it was rewound, so the task rests where it can be continued.
	CutShort bool `json:"cut_short,omitempty"`
	// Reverts is the ID of the task whose merged work this one takes back.
	Reverts   string     `json:"reverts,omitempty"`
	Collected Collection `json:"collected,omitzero"`

	Review Review `json:"review,omitzero"`

	PullRequest Link `json:"pull_request,omitzero"`
	// ClosedFrom is the phase that closing the pull request ended.
	ClosedFrom Phase `json:"closed_from,omitempty"`
	// Escalation is set while the phase is NeedsHuman.
	Escalation *Escalation `json:"escalation,omitempty"`
	// NeedsHumanIssue is the one issue that every escalation of this task uses.
	NeedsHumanIssue Link `json:"needs_human_issue,omitzero"`
	// OutageIssue is the repository's, while the task is stopped by an outage.
	OutageIssue Link `json:"outage_issue,omitzero"`
	// BaseFailures says, by command, whether each of the repository's checks fails on the base.
	BaseFailures map[string]bool `json:"base_failures,omitempty"`

	Usage Usage `json:"usage,omitzero"`
	// Allowance is the total that the task may reach, once a person has it go on past its budget.
	Allowance Budget `json:"allowance,omitzero"`
	// Admitted means that the cap on unreviewed pull requests has let the task start.
	Admitted bool `json:"admitted,omitempty"`

	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// PhaseSince is when the phase last changed.
	PhaseSince time.Time `json:"phase_since"`
	// ReadyAt is when the task first reached review, and ReviewedAt when a person first reviewed it.
	ReadyAt    time.Time `json:"ready_at,omitzero"`
	ReviewedAt time.Time `json:"reviewed_at,omitzero"`
}

// Link points at an issue or a pull request. Its zero value means that there is none.
type Link struct {
	ID     int64  `json:"id,omitempty"`
	Number int    `json:"number"`
	URL    string `json:"url"`
}

// Exists reports whether the link points at anything.
func (l Link) Exists() bool { return l.Number != 0 }

// Message is text for the agent.
type Message struct {
	Text string `json:"text"`
	// Author is a person's name, or empty when Handoff wrote the message.
	Author string `json:"author,omitempty"`
}
