package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// maxCommentBytes bounds the discussion that goes into a prompt.
	maxCommentBytes = 48 << 10
	// clockSlack allows for GitHub's clock differing from ours.
	clockSlack = time.Minute
)

// issueAssigned starts a task if GitHub confirms that a writer gave the issue to the machine user.
func (s *Service) issueAssigned(ctx context.Context, repo store.Repository, hint github.Hint) error {
	ignore := func(reason string) error {
		slog.Info("an assignment started no task", "repo", repo.Name, "issue", hint.Issue, "reason", reason)
		return nil
	}
	stack, err := s.Settings.Policy(ctx, repo)
	if err != nil {
		return err
	}
	if decision := stack.Agent(); !decision.Allowed {
		return ignore(decision.Reason)
	}
	enabledAt, err := s.Settings.AgentChangedAt(ctx, repo)
	if err != nil {
		return err
	}
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return err
	}
	machine, err := client.Viewer(ctx)
	if err != nil || !strings.EqualFold(hint.Assignee, machine.Login) {
		return err
	}
	issue, err := client.Issue(ctx, repo.Name, hint.Issue)
	if err != nil {
		return err
	}
	if !issue.Open || issue.IsPullRequest || !slices.Contains(issue.Assignees, machine.Login) {
		return ignore("it is not an open issue that is assigned to " + machine.Login)
	}
	assignment, known, err := client.LatestAssignment(ctx, repo.Name, issue.Number, machine.Login)
	switch {
	case err != nil:
		return err
	case !known:
		return errors.New("GitHub does not list the assignment yet")
	case assignment.At.Before(enabledAt.Add(-clockSlack)):
		return ignore("it was assigned before the repository was enabled")
	case assignment.By.Login == "" || assignment.By.ID == machine.ID:
		return ignore("no person assigned it")
	}
	if writer, err := client.CanWrite(ctx, repo.Name, assignment.By.Login); err != nil {
		return err
	} else if !writer {
		return ignore(assignment.By.Login + " has no write access")
	}
	if err = s.startOnIssue(ctx, client, repo, issue, assignment, machine); errors.Is(err, store.ErrDuplicate) {
		return ignore("it already has a task")
	}
	return err
}

func (s *Service) startOnIssue(
	ctx context.Context, client *github.Client, repo store.Repository, issue github.Issue, assignment github.Assignment, machine github.User,
) error {
	repo, err := s.findRepository(ctx, repo.Name)
	if err == nil {
		repo, err = s.keep(ctx, repo)
	}
	if err != nil {
		return err
	}
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return err
	}
	discussion, err := writersComments(ctx, client, repo.Name, issue.Number, machine, mask)
	if err != nil {
		return err
	}

	title := cmp.Or(forModel(issue.Title, mask), fmt.Sprintf("Issue %d", issue.Number))
	prompt := fmt.Sprintf("Resolve issue #%d: %s\n\n%s%s", issue.Number, title, forModel(issue.Body, mask), discussion)
	draft := newTask(repo, title, strings.TrimSpace(prompt), "")
	draft.Issue, draft.WantsPullRequest = task.Link{Number: issue.Number, URL: issue.URL}, true
	draft.Trigger = fmt.Sprintf("assigned/%d/%d", repo.ID, assignment.EventID)
	draft.Requester = task.Person{
		ID: assignment.By.ID, Login: assignment.By.Login, Name: assignment.By.Login, Email: client.NoReplyEmail(assignment.By),
	}
	_, err = s.Store.CreateTask(ctx, draft)
	return err
}

// writersComments returns the issue's discussion, less whatever people without write access wrote.
func writersComments(
	ctx context.Context, client *github.Client, repo string, issue int, machine github.User, mask func(string) string,
) (string, error) {
	comments, err := client.IssueComments(ctx, repo, issue)
	if err != nil {
		return "", err
	}
	var discussion strings.Builder
	writers := map[string]bool{machine.Login: false, "": false}
	for _, comment := range comments {
		login := comment.Author.Login
		if _, asked := writers[login]; !asked && !comment.Author.Bot {
			if writers[login], err = client.CanWrite(ctx, repo, login); err != nil {
				return "", err
			}
		}
		if text := forModel(comment.Body, mask); writers[login] && text != "" {
			fmt.Fprintf(&discussion, "\n\n---\n\nComment by %s:\n\n%s", login, text)
		}
	}
	return untrusted.Clip(discussion.String(), maxCommentBytes), nil
}
