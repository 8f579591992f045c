package delegate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// lookupTimeout is how long a submission waits for the remote, to catch a mistyped branch or agent. After that the task
// is stored anyway, and the worker reports any mistake.
const lookupTimeout = 1500 * time.Millisecond

// Submission is a new task from the browser or the API.
type Submission struct {
	Repo, Prompt string
	Attachments  []attachment.Upload
	// BaseRef, Model, Effort, Engine and Agent are empty for the defaults.
	BaseRef, Model, Effort, Engine, Agent string
	// HeadRef names an existing branch to work on, instead of a new one.
	HeadRef           string
	CreatePullRequest bool
	// AgentOptions is the SDK's agent configuration as one JSON object, or nil.
	AgentOptions json.RawMessage
	// PlanFirst is nil for the repository's default.
	PlanFirst *bool
	// UnlessDuplicate makes Submit return a *DuplicateError, instead of a task with a warning about duplicates.
	UnlessDuplicate bool
	// Key, if set, makes a repeated submission return the first one's task.
	Key string
}

// Submit stores a task for a worker to pick up.
func (s *Tasks) Submit(ctx context.Context, by store.User, sub Submission) (task.Task, error) {
	draft, files, err := s.draft(ctx, by, sub)
	if err != nil {
		return task.Task{}, err
	}
	draft.Duplicates = s.DuplicatesOf(ctx, draft)
	if sub.UnlessDuplicate && len(draft.Duplicates) > 0 {
		return task.Task{}, &DuplicateError{draft.Duplicates}
	}
	created, err := s.Store.CreateTask(ctx, draft, files...)
	switch {
	case !errors.Is(err, store.ErrDuplicate):
		return created, err
	case draft.Adopted():
		return task.Task{}, refuse.Input("head_ref",
			"Another task has just taken the branch %s. Send it a message instead.", draft.HeadRef)
	}
	return s.Store.Task(ctx, draft.ID)
}

// draft checks a submission, and returns its task and its files without storing them.
func (s *Tasks) draft(ctx context.Context, by store.User, sub Submission) (task.Task, []attachment.File, error) {
	repo, err := s.Repositories.FindEnabled(ctx, sub.Repo)
	if err != nil {
		return task.Task{}, nil, err
	}
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return task.Task{}, nil, err
	}
	content, err := ContentFor(task.Task{}, "prompt", sub.Prompt, sub.Attachments, mask)
	if err != nil {
		return task.Task{}, nil, err
	}
	prompt := content.Text
	if prompt == "" {
		return task.Task{}, nil, errEmptyPrompt
	}
	if sub.Model != "" {
		if _, err := s.Settings.Model(ctx, sub.Model); err != nil {
			return task.Task{}, nil, refuse.Because("model", err)
		}
	}
	if err := settings.CheckEffort(sub.Effort); err != nil {
		return task.Task{}, nil, refuse.Because("effort", err)
	}
	engine, err := s.Repositories.CheckEngine(ctx, repo, sub.Engine, sub.Model)
	if err != nil {
		return task.Task{}, nil, refuse.Because("engine", err)
	}
	base := branchIn(sub.BaseRef)
	if err := s.checkBase(ctx, repo, base); err != nil {
		return task.Task{}, nil, err
	}

	draft := NewTask(repo, prompt, prompt, base)
	draft.Requester, err = s.Access.PersonOf(ctx, by)
	if err != nil {
		return task.Task{}, nil, err
	}
	draft.PromptAttachments = content.Attachments()
	if sub.Model != "" && !strings.EqualFold(sub.Model, draft.Model) {
		draft.Model = sub.Model
		draft.Effort = ""
	}
	draft.Effort = cmp.Or(sub.Effort, draft.Effort)
	draft.Engine = engine.Name
	draft.AgentOptions = sub.AgentOptions
	draft.Agent, err = s.chooseAgent(ctx, repo, sub, mask)
	if err != nil {
		return task.Task{}, nil, err
	}
	if _, err := s.Repositories.EnsureStored(ctx, repo); err != nil {
		return task.Task{}, nil, err
	}
	draft.WantsPullRequest = repo.OnGitHub() && (sub.CreatePullRequest || task.AsksForPullRequest(prompt))
	if *cmp.Or(sub.PlanFirst, &repo.Rules.PlanFirst) {
		draft.Mode = task.ModePlanFirst
	}
	if sub.Key != "" {
		// The ID is a hash of the whole submission, so a form that is sent again with other text makes another task.
		sub.PlanFirst = nil   // A pointer would print as its address, which differs each time.
		sub.Attachments = nil // Their IDs stand for their bytes.
		whole := fmt.Appendf(nil, "%d %#v %v %v", by.ID, sub, draft.PlanFirst(), draft.PromptAttachments)
		draft.ID = uuid.NewSHA1(uuid.NameSpaceURL, whole).String()
		draft.HeadRef = task.BranchName(draft.Rules.Prefix(), draft.Title, draft.ID)
	}
	if head := branchIn(sub.HeadRef); head != "" {
		if err := s.adopt(ctx, repo, &draft, head); err != nil {
			return task.Task{}, nil, err
		}
	}
	return draft, content.Files, nil
}

func branchIn(ref string) string { return strings.TrimPrefix(strings.TrimSpace(ref), "refs/heads/") }

// NewTask returns a task that is not yet stored. An empty base means the default branch.
func NewTask(repo store.Repository, title, prompt, base string) task.Task {
	id := uuid.NewString()
	title = untrusted.Line(title, task.MaxTitleLength)
	return task.Task{
		ID: id, Repo: repo.Name, OnGitHub: repo.OnGitHub(), Title: title, Prompt: prompt, Rules: repo.Rules,
		RunOptions: task.RunOptions{
			Model: repo.Rules.Model, Effort: repo.Rules.Effort, Agent: repo.Rules.Agent, Engine: repo.Rules.Engine,
		},
		BranchState: task.BranchState{
			BaseRef: cmp.Or(base, repo.DefaultBranch), OnDefaultBranch: base == "",
			HeadRef: task.BranchName(repo.Rules.Prefix(), title, id),
		},
	}
}

// checkBase refuses a base branch that is invalid or known to be missing. If the remote cannot be reached, it accepts
// the branch and leaves the check to the worker.
func (s *Tasks) checkBase(ctx context.Context, repo store.Repository, base string) error {
	if base == "" || base == repo.DefaultBranch {
		return nil
	}
	if !git.IsBranchName(base) {
		return refuse.Input("base_ref", "The base %q is not a valid branch name.", untrusted.Line(base, 100))
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	err := s.findBranch(ctx, repo, base)
	if errors.Is(err, git.ErrNoBranch) || errors.Is(err, git.ErrEmpty) {
		return refuse.Because("base_ref", err)
	}
	return nil
}

// findBranch returns an error unless the repository's remote has the branch.
func (s *Tasks) findBranch(ctx context.Context, repo store.Repository, branch string) error {
	remote, err := s.Settings.Remote(ctx, repo)
	if err != nil {
		return err
	}
	_, err = remote.FindBranch(ctx, branch)
	return err
}
