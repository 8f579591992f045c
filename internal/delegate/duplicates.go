package delegate

import (
	"context"
	"log/slog"
	"slices"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxComparedTasks = 200
	maxDuplicates    = 5
)

// DuplicateError is Submit's answer, if it was asked to hold back, to work that may be under way already.
type DuplicateError struct{ Duplicates []task.Duplicate }

func (*DuplicateError) Error() string { return "The same work may be open already." }

// DuplicatesOf returns the open work that may be the same as a draft's. It looks only in the draft's own
// repository, which whoever may submit there can read. A lookup that fails holds no task up.
func (s *Tasks) DuplicatesOf(ctx context.Context, draft task.Task) (found []task.Duplicate) {
	request := evidence.RequestOf(draft.Repo, draft.Prompt, draft.Issue.Number)
	compare := func(other evidence.Request, base string, d task.Duplicate) {
		if slices.ContainsFunc(found, func(known task.Duplicate) bool {
			return known.URL == d.URL || d.PullRequest != 0 && known.PullRequest == d.PullRequest
		}) {
			return
		}
		d.Kind = task.SameIssue
		d.Issue = request.SharedIssue(other)
		if d.Issue != 0 {
			found = append(found, d)
		} else if d.Kind = task.SamePrompt; base == draft.BaseRef && request.Resembles(other) { // For another base it is a backport.
			found = append(found, d)
		}
	}
	for _, t := range s.openTasks(ctx, draft.Repo, request.Issues) {
		if t.ID != draft.ID && t.HeadRef != draft.HeadRef && !t.TestsSetup() {
			compare(evidence.RequestOf(t.Repo, t.Prompt, t.Issue.Number), t.BaseRef, task.Duplicate{
				Title:       t.Title,
				TaskID:      t.ID,
				PullRequest: t.PullRequest.Number,
				URL:         s.Settings.TaskURL(t.ID),
			})
		}
	}
	if draft.OnGitHub && len(request.Issues) > 0 {
		for _, pull := range s.openPullRequests(ctx, draft.Repo) {
			if pull.HeadRef != draft.HeadRef {
				compare(evidence.RequestOfPull(draft.Repo, pull.Title, pull.Body), pull.BaseRef, task.Duplicate{
					Title:       untrusted.Line(pull.Title, task.MaxTitleLength),
					PullRequest: pull.Number,
					URL:         pull.URL,
				})
			}
		}
	}
	return found[:min(len(found), maxDuplicates)]
}

// openTasks returns those that the issues were assigned to, however old, and then the newest.
func (s *Tasks) openTasks(ctx context.Context, repo string, issues []int) (tasks []task.Task) {
	filter := store.TaskFilter{Repo: repo, Phases: task.OpenPhases, Limit: maxComparedTasks}
	for _, filter.Issue = range append(slices.Clone(issues), 0) {
		some, err := s.Store.Tasks(ctx, filter)
		if err != nil {
			slog.Warn("looking for duplicate tasks failed", "repo", repo, "error", err)
		}
		tasks = append(tasks, some...)
	}
	return tasks
}

func (s *Tasks) openPullRequests(ctx context.Context, repo string) (pulls []github.PullRequest) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	client, err := s.Settings.GitHubClient(ctx)
	if err == nil {
		pulls, err = client.NewestOpenPullRequests(ctx, repo)
	}
	if err != nil {
		slog.Warn("looking for duplicate pull requests failed", "repo", repo, "error", err)
	}
	return pulls
}
