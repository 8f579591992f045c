package api

import (
	"encoding/json"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// TaskFields are GitHub's fields of a task, followed by Handoff's.
type TaskFields struct {
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	State        string          `json:"state"`
	URL          string          `json:"url"`
	HTMLURL      string          `json:"html_url"`
	Creator      namedReference  `json:"creator"`
	CreatorType  string          `json:"creator_type"`
	Repository   namedReference  `json:"repository"`
	SessionCount int             `json:"session_count"`
	Artifacts    []artifact      `json:"artifacts"`
	CreatedAt    time.Time       `json:"created_at"`
	UpdatedAt    time.Time       `json:"updated_at"`
	ArchivedAt   *time.Time      `json:"archived_at"`
	CustomAgent  *agentReference `json:"custom_agent"`

	Phase       task.Phase         `json:"phase"`
	Reason      string             `json:"reason"`
	Attempts    int                `json:"attempts"`
	BaseRef     string             `json:"base_ref"`
	HeadRef     string             `json:"head_ref"`
	HeadSHA     string             `json:"head_sha"`
	PushedSHA   string             `json:"pushed_sha"`
	Summary     string             `json:"summary" doc:"The agent's own account, which is no evidence"`
	Pictures    []citedPicture     `json:"pictures" doc:"The images that the agent cited in its summaries"`
	Issue       *githubLink        `json:"issue"`
	PullRequest *githubLink        `json:"pull_request"`
	Escalation  *escalation        `json:"escalation"`
	Question    *question          `json:"question"`
	HeldPush    *heldPush          `json:"held_push"`
	Usage       usageAnswer        `json:"usage"`
	Conflicted  bool               `json:"conflicted" doc:"Whether the branch conflicts with its base"`
	Behind      bool               `json:"behind" doc:"Whether the base has commits that the branch lacks"`
	Approved    bool               `json:"approved" doc:"Whether an approval counts, and nobody requests changes"`
	Unread      []unreadMessage    `json:"unread_messages" doc:"The messages that can still be withdrawn"`
	Checkout    string             `json:"checkout_command" doc:"Checks the branch out in a clone, once it is pushed"`
	Reverts     string             `json:"reverts,omitempty" doc:"The task whose merged work this one takes back"`
	RevertedBy  string             `json:"reverted_by,omitempty" doc:"The merged task that took this one's work back"`
	Owners      []string           `json:"owners" doc:"The claimant, else the code owners, else the requester"`
	Claimant    *assignee          `json:"claimant"`
	Size        task.Size          `json:"size"`
	Evidence    taskEvidence       `json:"evidence"`
	Plan        *planAnswer        `json:"plan"`
	Warnings    []warning          `json:"warnings" doc:"Open work that may be the same, and images that go unseen"`
	Attachments []event.Attachment `json:"attachments" doc:"The files that people have sent"`
}

type taskDetail struct {
	TaskFields
	Sessions []taskSession `json:"sessions"`
}

type namedReference struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

type agentReference struct {
	_  struct{} `nullable:"true"`
	ID string   `json:"id"`
}

type question struct {
	_         struct{}        `nullable:"true"`
	ID        string          `json:"id"`
	Text      string          `json:"text" doc:"The agent's question, or why the call needs approval"`
	Choices   []string        `json:"choices"`
	Tool      string          `json:"tool" doc:"Empty unless a call waits for approval"`
	Arguments json.RawMessage `json:"arguments"`
}

type artifact struct {
	Provider string       `json:"provider"`
	Type     string       `json:"type" enum:"branch,pull"`
	Data     artifactData `json:"data"`
}

type artifactData struct {
	ID      int64  `json:"id,omitempty"`
	HeadRef string `json:"head_ref,omitempty"`
	BaseRef string `json:"base_ref,omitempty"`
}

type githubLink struct {
	_      struct{} `nullable:"true"`
	Number int      `json:"number"`
	URL    string   `json:"url"`
}

type escalation struct {
	_           struct{}            `nullable:"true"`
	Reason      string              `json:"reason"`
	Kind        task.EscalationKind `json:"kind"`
	IssueNumber *int                `json:"issue_number"`
	IssueURL    string              `json:"issue_url,omitempty"`
	Tried       []string            `json:"tried"`
	Evidence    []task.Evidence     `json:"evidence"`
	NextStep    string              `json:"next_step"`
}

// taskSession is a session in GitHub's API. A task has exactly one, because revisions and follow-ups continue the same
// conversation.
type taskSession struct {
	ID          string         `json:"id"`
	TaskID      string         `json:"task_id"`
	Name        string         `json:"name"`
	State       string         `json:"state"`
	User        namedReference `json:"user"`
	Prompt      string         `json:"prompt"`
	HeadRef     string         `json:"head_ref"`
	BaseRef     string         `json:"base_ref"`
	Model       string         `json:"model,omitempty"`
	Effort      string         `json:"effort,omitempty"`
	Engine      string         `json:"engine,omitempty"`
	Error       *sessionError  `json:"error,omitempty"`
	CreatedAt   time.Time      `json:"created_at"`
	UpdatedAt   time.Time      `json:"updated_at"`
	CompletedAt *time.Time     `json:"completed_at,omitempty"`
}

type sessionError struct {
	Message string `json:"message"`
}

func (h *handlers) fieldsOf(t task.Task, repositoryID int64) TaskFields {
	fields := TaskFields{
		ID:           t.ID,
		Name:         t.Title,
		State:        t.State(),
		URL:          h.settings.Env.PublicURL + tasksRoute + "/" + t.ID,
		HTMLURL:      h.settings.TaskURL(t.ID),
		Creator:      namedReference{t.Requester.CreatorID(), t.Requester.Name},
		CreatorType:  "user",
		Repository:   namedReference{repositoryID, t.Repo},
		SessionCount: 1,
		Artifacts:    []artifact{},
		CreatedAt:    t.CreatedAt.UTC(),
		UpdatedAt:    t.UpdatedAt.UTC(),

		Phase:       t.Phase,
		Reason:      t.Reason,
		Attempts:    t.Attempts,
		Summary:     t.Summary,
		BaseRef:     t.BaseRef,
		HeadRef:     t.HeadRef,
		HeadSHA:     t.HeadSHA,
		PushedSHA:   t.PushedSHA,
		Issue:       linkOf(t.Issue),
		PullRequest: linkOf(t.PullRequest),
		Escalation:  escalationOf(t),
		HeldPush:    heldPushOf(t),
		Usage:       usageOf(t.Usage),
		Conflicted:  t.Conflicted,
		Behind:      t.Behind,
		Approved:    t.IsApproved(),
		Unread:      unreadMessagesOf(t),
		Checkout:    resource.CheckoutCommand(t),
		Reverts:     t.Reverts,
		RevertedBy:  t.RevertedBy,
		Owners:      t.Owners(),
		Claimant:    claimantOf(t),
		Size:        t.Size,
		Evidence:    evidenceOf(t),
		Plan:        planOf(t),
		Warnings:    warningsOf(t),
		Attachments: httpx.OrEmpty(t.Attachments),
	}
	fields.Pictures = picturesOf(t, fields.URL)
	if t.Agent != "" {
		fields.CustomAgent = &agentReference{ID: t.Agent}
	}
	if q := t.Question; q != nil && t.Phase == task.WaitingForUser {
		fields.Question = &question{
			ID:        q.ID,
			Text:      q.Text,
			Choices:   httpx.OrEmpty(q.Choices),
			Tool:      q.Tool,
			Arguments: q.Arguments,
		}
	}
	if t.PushedSHA != "" {
		fields.Artifacts = append(fields.Artifacts,
			artifact{"github", "branch", artifactData{HeadRef: t.HeadRef, BaseRef: t.BaseRef}})
	}
	if t.PullRequest.Exists() {
		fields.Artifacts = append(fields.Artifacts, artifact{"github", "pull", artifactData{ID: t.PullRequest.ID}})
	}
	return fields
}

func linkOf(link task.Link) *githubLink {
	if !link.Exists() {
		return nil
	}
	return &githubLink{Number: link.Number, URL: link.URL}
}

func escalationOf(t task.Task) *escalation {
	report := t.Escalation
	if report == nil {
		return nil
	}
	out := &escalation{
		Reason: report.WhatFailed, Kind: report.Kind, NextStep: report.NextStep,
		Tried: httpx.OrEmpty(report.Tried), Evidence: httpx.OrEmpty(report.Evidence),
	}
	if issue := t.ReportIssue(); issue.Exists() {
		out.IssueNumber = &issue.Number
		out.IssueURL = issue.URL
	}
	return out
}

func (h *handlers) detailOf(t task.Task, repositoryID int64) taskDetail {
	fields := h.fieldsOf(t, repositoryID)
	session := taskSession{
		ID:        t.ID,
		TaskID:    t.ID,
		Name:      t.Title,
		State:     fields.State,
		User:      fields.Creator,
		Prompt:    t.Prompt,
		HeadRef:   t.HeadRef,
		BaseRef:   t.BaseRef,
		Model:     t.Model,
		Effort:    t.Effort,
		Engine:    t.Engine,
		CreatedAt: fields.CreatedAt,
		UpdatedAt: fields.UpdatedAt,
	}
	if t.Escalation != nil {
		session.Error = &sessionError{t.Escalation.WhatFailed}
	}
	if t.Phase.Idle() || t.Phase.Over() {
		session.CompletedAt = new(t.PhaseSince.UTC())
	}
	return taskDetail{fields, []taskSession{session}}
}
