// Package task is the lifecycle: one pure function, Task.Apply, from a task and a fact to the
// next task and its effects. It does no I/O. docs/architecture.md draws the phases and the commits.
package task

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/event"
)

// Task is one delegated piece of work.
//
// It is stored as one flat JSON object, which is why its parts are embedded. Their tags are a storage format.
type Task struct {
	ID        string `json:"id"`
	Repo      string `json:"repo"`
	Title     string `json:"title"`
	Prompt    string `json:"prompt"`
	Requester Person `json:"requester"`
	// OnGitHub is false for a plain git repository, which has no pull requests or issues.
	OnGitHub bool `json:"on_github,omitempty"`
	// Rules are the repository's settings, copied whenever a person starts or resumes the task.
	Rules Rules `json:"rules"`

	Phase Phase `json:"phase"`
	// Reason tells people what the task is waiting for, or why it stopped.
	Reason string `json:"reason,omitempty"`
	// Escalation is set while the phase is NeedsHuman.
	Escalation *Escalation `json:"escalation,omitempty"`
	// Delay is set while an outage keeps a task in the phase Checking from being published or judged.
	Delay *Delay `json:"delay,omitempty"`
	// ClosedFrom is the phase that the task was in when its pull request was closed.
	ClosedFrom Phase `json:"closed_from,omitempty"`
	// Closing is set while a task that a person has closed can be put back as it was.
	Closing *Closing `json:"closing,omitempty"`

	RunOptions
	Conversation
	BranchState
	MergeState
	CommitState
	CheckState
	Validation
	FindingRounds
	RewindState
	ReviewState
	GitHubLinks
	Spending
	Timestamps
}

// RunOptions say how the task is to be run.
type RunOptions struct {
	Mode Mode `json:"-"`
	// Model is an admin's name for a model. Empty means the default.
	Model string `json:"model,omitempty"`
	// Engine names the program that does the work. Empty means the built-in agent.
	Engine string `json:"engine,omitempty"`
	// Effort is how hard the model should reason. Empty means the model's own setting.
	Effort string `json:"effort,omitempty"`
	// Agent is the ID of the custom agent that leads the task. Empty means the default agent.
	Agent string `json:"agent,omitempty"`
	// AgentOptions is the SDK's agent configuration, if the task was submitted with one.
	AgentOptions     json.RawMessage `json:"agent_options,omitempty"`
	WantsPullRequest bool            `json:"wants_pull_request,omitempty"`
	// Reverts is the ID of the task whose merged work this task takes back.
	Reverts string `json:"reverts,omitempty"`
	// RevertedBy is the ID of the merged task that has taken this task's work back.
	RevertedBy string `json:"reverted_by,omitempty"`
	// ExportsMemory means that the task adds facts from the repository's memory to AGENTS.md.
	ExportsMemory bool `json:"exports_memory,omitempty"`
	// RunsOn lists the labels that a worker needs. It is set once a worker without them has taken the task.
	RunsOn []string `json:"runs_on,omitempty"`
	// Pins are the commits that setup steps, custom agents, skills, instructions and hooks are read from. They are
	// first set with BaseSHA.
	Pins []Pin `json:"pins,omitempty"`
	// PinsExpired means that a person has resumed the task since its pins were chosen.
	PinsExpired bool `json:"pins_expired,omitempty"`
	// Trial is set for a task of an eval.
	Trial Trial `json:"trial,omitzero"`
}

// Mode is what a task does when it starts.
type Mode int

// The modes.
const (
	// ModeWork lets the agent edit at once.
	ModeWork Mode = iota
	// ModePlanFirst keeps the agent from editing until a person has approved its plan.
	ModePlanFirst
	// ModeTestSetup runs the base branch's setup steps, and no agent.
	ModeTestSetup
	// ModeBaseline prepares the default branch's environment and runs the checks there, with no agent.
	ModeBaseline
)

// WrittenByHandoff reports whether Handoff, and not the agent, made the task's change.
func (o RunOptions) WrittenByHandoff() bool { return o.Reverts != "" || o.ExportsMemory }

// PlanFirst reports whether the task needs an approved plan before the agent may edit.
func (o RunOptions) PlanFirst() bool { return o.Mode == ModePlanFirst }

// TestsSetup reports whether the task only tries the environment, and has no agent.
func (o RunOptions) TestsSetup() bool { return o.Mode == ModeTestSetup || o.IsBaseline() }

// IsBaseline reports whether the task finds out if the checks pass on the default branch.
func (o RunOptions) IsBaseline() bool { return o.Mode == ModeBaseline }

// WriteSetupRequest starts the prompt of a task that drafts a repository's setup steps.
const WriteSetupRequest = "Write this repository's setup steps"

// WritesSetup reports whether the task was asked to draft the setup steps.
func (t Task) WritesSetup() bool { return strings.HasPrefix(t.Prompt, WriteSetupRequest) }

// Conversation is what people and the agent still have to hear from each other. The event log has the history.
type Conversation struct {
	// Inbox holds the messages that the agent has not read.
	Inbox []Message `json:"inbox,omitempty"`
	// Withdrawn has the IDs of the newest withdrawn messages, so that withdrawing one again is no error.
	Withdrawn []string `json:"withdrawn,omitempty"`
	// ResumedFrom is set from when a message resumes an idle task until the agent reads it.
	ResumedFrom *IdleState `json:"resumed_from,omitempty"`
	// Attachments are all the files that people have sent. PromptAttachments are those that came with the prompt.
	Attachments       []event.Attachment `json:"attachments,omitempty"`
	PromptAttachments []event.Attachment `json:"prompt_attachments,omitempty"`
	// Question is the agent's open question. Answers holds the answers of this attempt, by question ID.
	Question *event.Question         `json:"question,omitempty"`
	Answers  map[string]event.Answer `json:"answers,omitempty"`
	Plan     Plan                    `json:"plan,omitzero"`
	// Summary is the agent's newest final answer. It is the model's claim, not evidence.
	Summary string `json:"summary,omitempty"`
	// EndedBlocked means that the agent stopped without finishing, and has read nothing since.
	EndedBlocked bool `json:"ended_blocked,omitempty"`
	// Pictures holds what the agent's summaries cited, newest summary first.
	Pictures []Picture `json:"pictures,omitempty"`
	// Outsider means that the agent was given text that someone without write access wrote.
	Outsider bool `json:"outsider,omitempty"`
}

// Message is text for the agent.
type Message struct {
	Text string `json:"text"`
	// Author is a person's name, or empty when Handoff wrote the message.
	Author string `json:"author,omitempty"`
	// Commit is set if the message reports what the checks or the tools saw in that commit.
	Commit      string             `json:"commit,omitempty"`
	Attachments []event.Attachment `json:"attachments,omitempty"`
	// Sending is set if the message can be withdrawn.
	Sending *Sending `json:"sending,omitempty"`
}

// CheckState is what is known about the task's newest commit.
type CheckState struct {
	// Verdict holds the results of the checks on HeadSHA.
	Verdict Verdict `json:"verdict,omitzero"`
	// BaseFailures says, by command, whether each of the repository's checks fails on the base.
	BaseFailures map[string]bool `json:"base_failures,omitempty"`
	// BaseSymptoms are the symptoms of those failures.
	BaseSymptoms []uint32 `json:"base_symptoms,omitempty"`
	// RevisedFor has the symptoms of the failures that the agent was last asked to revise.
	RevisedFor []uint32 `json:"revised_for,omitempty"`
	// Flags point reviewers at risky parts of the work.
	Flags []Flag `json:"flags,omitempty"`
	// InspectedSHA is the commit whose diff was last searched for flags.
	InspectedSHA string `json:"inspected_sha,omitempty"`
	// Size counts the files and lines of the stored diff.
	Size Size `json:"size,omitzero"`
}

// ReviewState says who should review the task, and what reviewers have decided.
type ReviewState struct {
	// CodeOwners own the changed files, as "@login", "@org/team" or an email address.
	CodeOwners []string `json:"code_owners,omitempty"`
	// Claimant is the person who has taken the review on.
	Claimant Person `json:"claimant,omitzero"`
	Review   Review `json:"review,omitzero"`
	// Duplicates are open tasks that looked like the same request when this one was submitted.
	Duplicates []Duplicate `json:"duplicates,omitempty"`
}

// GitHubLinks are the issues, comments and pull request that belong to the task.
type GitHubLinks struct {
	// Trigger identifies the GitHub event that started the task. One event starts at most one task.
	Trigger string `json:"trigger,omitempty"`
	// Issue is the issue whose assignment started the task.
	Issue       Link `json:"issue,omitzero"`
	PullRequest Link `json:"pull_request,omitzero"`
	// PublishedTitle is the title that Handoff last gave the pull request. Any other title is a person's.
	PublishedTitle string `json:"published_title,omitempty"`
	// NeedsHumanIssue is the one issue that every escalation of this task uses.
	NeedsHumanIssue Link `json:"needs_human_issue,omitzero"`
	// OutageIssue is the issue that the repository's tasks share while an outage has stopped them.
	OutageIssue Link `json:"outage_issue,omitzero"`
	// GitHubRequest is the newest comment or review that asked for work. EarlierGitHubRequests get the same reply.
	GitHubRequest         GitHubRequest   `json:"thread,omitzero"`
	EarlierGitHubRequests []GitHubRequest `json:"earlier_threads,omitempty"`
	// ReplyOwed is set until the reply to those requests has been published.
	ReplyOwed bool `json:"reply_owed,omitempty"`
}

// Link points at an issue or a pull request. Its zero value means that there is none.
type Link struct {
	ID     int64  `json:"id,omitempty"`
	Number int    `json:"number"`
	URL    string `json:"url"`
}

// Exists reports whether the link points at anything.
func (l Link) Exists() bool { return l.Number != 0 }

// Spending is what the task has used of its attempts, retries and money.
type Spending struct {
	// Attempts counts finished attempts since a person last asked for something.
	Attempts int `json:"attempts"`
	// Outages counts the transient faults since the last finished turn that are not an outside service's.
	Outages int `json:"outages,omitempty"`
	// WaitingSince is when the session first met a rate limit or an outage, since the last finished turn.
	WaitingSince time.Time `json:"rate_limited_since,omitzero"`
	// Recoveries counts how often the end of an outage has resumed the task, since the last finished turn.
	Recoveries int   `json:"recoveries,omitempty"`
	Usage      Usage `json:"usage,omitzero"`
	// Allowance replaces the task's budget once a person has let the task go on past it.
	Allowance Budget `json:"allowance,omitzero"`
	// Admitted means that the cap on unreviewed pull requests has let the task start.
	Admitted bool `json:"admitted,omitempty"`
}

// Timestamps are the times that the queue and Insights sort and measure by.
type Timestamps struct {
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// PhaseSince is when the phase last changed.
	PhaseSince time.Time `json:"phase_since"`
	// PublishedAt is when a commit was last pushed, or the pull request was opened.
	PublishedAt time.Time `json:"published_at,omitzero"`
	// ReadyAt is when the task first reached review, and ReviewedAt when a person first reviewed it.
	ReadyAt    time.Time `json:"ready_at,omitzero"`
	ReviewedAt time.Time `json:"reviewed_at,omitzero"`
}
