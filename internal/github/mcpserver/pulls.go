package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

const (
	pullBranches view = " draft head=head.ref head_sha=head.sha base=base.ref merged_at"
	pullDetail   view = issueDetail + pullBranches +
		" mergeable_state commits additions deletions changed_files reviewers=requested_reviewers.login"
)

func pullTools() []toolSpec {
	return []toolSpec{
		{
			"pull_request_read",
			"Read a pull request, or its diff, files, commits, checks, reviews or comments.",
			paged(required(choiceParam("method", "get get_diff get_status get_files get_commits "+
				"get_review_comments get_reviews get_comments get_check_runs")),
				required(numberParam("pullNumber", "")), afterParam()),
			readPull,
		},
		{
			"list_pull_requests",
			"List pull requests, without their bodies.",
			paged(choiceParam("state", "open closed all"), stringParam("head", "The branch with the changes"),
				stringParam("base", ""), choiceParam("sort", "created updated popularity long-running"),
				choiceParam("direction", "asc desc")),
			listPulls,
		},
		{"search_pull_requests", "Search pull requests.", searchParams(issueSorts), searchPulls},
	}
}

func listPulls(ctx context.Context, t *toolCall) (result, error) {
	query := t.query("state", "head", "base", "sort", "direction")
	if head := t.args["head"]; head != "" && !strings.Contains(head, ":") {
		owner, _, _ := strings.Cut(t.repo, "/")
		query.Set("head", owner+":"+head) // GitHub ignores a head filter that has no owner.
	}
	return t.list(ctx, listing{path: t.repoPath("/pulls"), query: query, view: issueLine + pullBranches})
}

func readPull(ctx context.Context, t *toolCall) (result, error) {
	path := "/pulls/" + t.args["pullNumber"]
	switch t.args["method"] {
	case "get_diff":
		return t.diff(ctx, path)
	case "get_files":
		return t.list(ctx, listing{path: t.repoPath(path + "/files"), view: fileLine + " patch"})
	case "get_commits":
		return t.list(ctx, listing{path: t.repoPath(path + "/commits"), view: commitLine})
	case "get_comments":
		return t.listByWriters(ctx, "/issues/"+t.args["pullNumber"]+"/comments", commentLine)
	case "get_reviews":
		return t.listByWriters(ctx, path+"/reviews", "id author=user.login state body commit_id submitted_at")
	case "get_review_comments":
		return t.listByWriters(ctx, path+"/comments", commentLine+" path line original_line in_reply_to_id")
	case "get_status":
		return t.listAtHead(ctx, path,
			listing{path: "/status", key: "statuses", summary: "state sha", view: "context state description"})
	case "get_check_runs":
		return t.listAtHead(ctx, path, listing{path: "/check-runs", key: "check_runs", summary: "total_count",
			view: "id name status conclusion title=output.title url=details_url"})
	}
	return t.fetchObject(ctx, path, nil, pullDetail)
}

// listAtHead reads a listing of the pull request's head commit. l.path is relative to that commit.
func (t *toolCall) listAtHead(ctx context.Context, pullPath string, l listing) (result, error) {
	pull, _, err := t.fetch(ctx, t.repoPath(pullPath), nil)
	if err != nil {
		return nil, err
	}
	t.recordAuthors(pull) // The pull request's author can choose the names of its checks, by editing its workflows.
	l.path = t.repoPath("/commits/" + textAt(pull, "head.sha") + l.path)
	return t.list(ctx, l)
}

// diff builds a pull request's diff from the patches of its files. Those come in pages, whereas GitHub refuses to
// return a large diff in one piece.
func (t *toolCall) diff(ctx context.Context, pullPath string) (result, error) {
	response, next, err := t.fetch(ctx, t.repoPath(pullPath+"/files"), t.paging(nil))
	files, _ := response.([]any)
	var diff strings.Builder
	for _, file := range files {
		name := textAt(file, "filename")
		before := "a/" + cmp.Or(textAt(file, "previous_filename"), name)
		after := "b/" + name
		fmt.Fprintf(&diff, "diff --git %s %s\n", before, after)
		switch textAt(file, "status") {
		case "added":
			before = "/dev/null"
		case "removed":
			after = "/dev/null"
		}
		fmt.Fprintf(&diff, "--- %s\n+++ %s\n%s\n", before, after,
			cmp.Or(textAt(file, "patch"), "(no patch: binary, too large or only renamed)"))
	}
	page := result{"files": len(files), "text": t.bounded(diff.String())}
	if next > 0 {
		page["next_page"] = next
	}
	return page, err
}
