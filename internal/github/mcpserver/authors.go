package mcpserver

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	pullRef = lazyregexp.New(`^(?:refs/)?pull/(\d+)/`)
	// commitID finds the ID in a revision such as 1a2b3c4~2, or in one that git describe made.
	commitID = lazyregexp.New(`(?i)(?:^|-g)([0-9a-f]{4,})(?:$|[~^@])`)
)

// recordAuthors adds to t.authors the author of each issue, pull request or workflow run among objects.
func (t *toolCall) recordAuthors(objects ...any) {
	for _, object := range objects {
		switch {
		case lookUp(object, "display_title") != nil:
			t.authors = append(t.authors, textAt(object, "actor.login"))
		case lookUp(object, "title") != nil:
			t.authors = append(t.authors, textAt(object, "user.login"))
		}
	}
}

// codeOfPull returns the number of the pull request whose files or commits the call reads, or "".
func (t *toolCall) codeOfPull() string {
	if slices.Contains([]string{"get_diff", "get_files", "get_commits"}, t.args["method"]) {
		return t.args["pullNumber"]
	}
	for _, argument := range []string{"ref", "sha"} {
		if match := pullRef.FindStringSubmatch(t.args[argument]); match != nil {
			return match[1]
		}
	}
	return ""
}

// readsUnknownCommit reports whether the call names a commit that may be a fork's. GitHub serves those by their IDs as
// if they were the repository's own, and a commit's author can claim to be anyone.
func (t *toolCall) readsUnknownCommit(ctx context.Context, task Task) bool {
	return slices.ContainsFunc([]string{"ref", "sha"}, func(argument string) bool {
		match := commitID.FindStringSubmatch(t.args[argument])
		return match != nil && !task.HasCommit(ctx, match[1])
	})
}

// runOfJobs returns the ID of the workflow run whose jobs, logs or artifacts the call reads, or "".
func (t *toolCall) runOfJobs(ctx context.Context) (string, error) {
	job := t.args["job_id"]
	switch method := t.args["method"]; {
	case method == "list_workflow_jobs" || method == "list_workflow_run_artifacts":
		return t.args["resource_id"], nil
	case t.args["failed_only"] == "true" && t.args["run_id"] != "":
		return t.args["run_id"], nil
	case method == "get_workflow_job":
		job = t.args["resource_id"]
	case job == "":
		return "", nil
	}
	response, _, err := t.fetch(ctx, t.repoPath("/actions/jobs/"+url.PathEscape(job)), nil)
	return fmt.Sprint(lookUp(response, "run_id")), err
}

// recordSource records the author of the pull request or the workflow run that the result is a part of, if any.
func (t *toolCall) recordSource(ctx context.Context) error {
	run, err := t.runOfJobs(ctx)
	var path string
	switch pull := t.codeOfPull(); {
	case err != nil || run == "" && pull == "":
		return err
	case run != "":
		path = "/actions/runs/" + url.PathEscape(run)
	default:
		path = "/pulls/" + pull
	}
	source, _, err := t.fetch(ctx, t.repoPath(path), nil)
	t.recordAuthors(source)
	return err
}

// showsOutsider reports whether the result may include text by an outsider: anyone other than Handoff itself and the
// people with write access.
func (t *toolCall) showsOutsider(ctx context.Context, task Task) (bool, error) {
	if t.readsUnknownCommit(ctx, task) {
		return true, nil
	}
	if err := t.recordSource(ctx); err != nil {
		return false, err
	}
	slices.Sort(t.authors)
	for _, login := range slices.Compact(t.authors) {
		selves, err := t.client.Selves(ctx)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(selves, func(self github.User) bool { return strings.EqualFold(self.Login, login) }) {
			continue
		}
		writes, err := t.client.CanWrite(ctx, t.repo, login)
		if err != nil {
			return false, err
		}
		if !writes {
			return true, nil
		}
	}
	return false, nil
}
