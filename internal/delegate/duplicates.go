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

// DuplicateError is what Submit returns when UnlessDuplicate is set and the same work may be open already.
type DuplicateError struct{ Duplicates []task.Duplicate }

func (*DuplicateError) Error() string { return "The same work may be open already." }

// DuplicatesOf returns the open tasks and pull requests that may be the same work as a new task. It searches only the
// task's own repository, which the submitter can read. A failed lookup is logged, and does not stop the task.
func (s *Tasks) DuplicatesOf(ctx context.Context, draft task.Task) (found []task.Duplicate) {
	request := evidence.RequestOf(draft.Repo, draft.Prompt, draft.Issue.Number)
	compare := func(other evidence.Request, base string, d task.Duplicate) {
		alreadyFound := slices.ContainsFunc(found, func(known task.Duplicate) bool {
			return known.URL == d.URL || d.PullRequest != 0 && known.PullRequest == d.PullRequest
		})
		if alreadyFound {
			return
		}
		d.Issue = request.SharedIssue(other)
		switch {
		case d.Issue != 0:
			d.Kind = task.SameIssue
		case base == draft.BaseRef && request.Resembles(other): // The same prompt on another base is a backport.
			d.Kind = task.SamePrompt
		default:
			return
		}
		found = append(found, d)
	}
	for _, t := range s.openTasks(ctx, draft.Repo, request.Issues) {
		if t.ID != draft.ID && t.HeadRef != draft.HeadRef && !t.TestsSetup() && !t.InEval() {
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

// openTasks returns the open tasks of the given issues, however old, followed by the repository's newest open tasks.
func (s *Tasks) openTasks(ctx context.Context, repo string, issues []int) (tasks []task.Task) {
	filter := store.TaskFilter{Repo: repo, Phases: task.OpenPhases, Limit: maxComparedTasks}
	for _, issue := range append(slices.Clone(issues), 0) { // Zero selects the tasks of any issue or none.
		filter.Issue = issue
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
	if err != nil {
		slog.Warn("looking for duplicate pull requests failed", "repo", repo, "error", err)
		return nil
	}
	pulls, err = client.NewestOpenPullRequests(ctx, repo)
	if err != nil {
		slog.Warn("looking for duplicate pull requests failed", "repo", repo, "error", err)
	}
	return pulls
}
