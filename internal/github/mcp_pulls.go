package github

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

const (
	pullSides  view = " draft head=head.ref head_sha=head.sha base=base.ref merged_at"
	pullDetail view = issueDetail + pullSides + " mergeable_state commits additions deletions changed_files reviewers=requested_reviewers.login"
)

func pullTools() []mcpTool {
	return []mcpTool{
		{
			"pull_request_read",
			"Read a pull request, or its diff, files, commits, checks, reviews or comments.",
			paged(
				required(choiceParam(
					"method",
					"get get_diff get_status get_files get_commits get_review_comments get_reviews get_comments get_check_runs",
				)),
				required(numberParam("pullNumber", "")),
				afterParam(),
			),
			readPull,
		},
		{
			"list_pull_requests",
			"List pull requests, without their bodies.",
			paged(
				choiceParam("state", "open closed all"),
				stringParam("head", "The branch with the changes"),
				stringParam("base", ""),
				choiceParam("sort", "created updated popularity long-running"),
				choiceParam("direction", "asc desc"),
			),
			listPulls,
		},
		{"search_pull_requests", "Search pull requests.", searchParams(issueSorts), searchPulls},
	}
}

func listPulls(ctx context.Context, t *toolCall) (result, error) {
	query := t.query("state", "head", "base", "sort", "direction")
	if head := t.args["head"]; head != "" && !strings.Contains(head, ":") {
		query.Set("head", t.owner+":"+head) // GitHub ignores a head that names no owner.
	}
	return t.list(ctx, listing{path: t.below("/pulls"), query: query, view: issueLine + pullSides})
}

func readPull(ctx context.Context, t *toolCall) (result, error) {
	path := "/pulls/" + t.args["pullNumber"]
	switch t.args["method"] {
	case "get_diff":
		return t.diff(ctx, path)
	case "get_files":
		return t.list(ctx, listing{path: t.below(path + "/files"), view: fileLine + " patch"})
	case "get_commits":
		return t.list(ctx, listing{path: t.below(path + "/commits"), view: commitLine})
	case "get_comments":
		return t.fromWriters(ctx, "/issues/"+t.args["pullNumber"]+"/comments", commentLine)
	case "get_reviews":
		return t.fromWriters(ctx, path+"/reviews", "id author=user.login state body commit_id submitted_at")
	case "get_review_comments":
		return t.fromWriters(ctx, path+"/comments", commentLine+" path line original_line in_reply_to_id")
	case "get_status":
		return t.atHead(ctx, path,
			listing{path: "/status", key: "statuses", summary: "state sha", view: "context state description"})
	case "get_check_runs":
		return t.atHead(ctx, path, listing{path: "/check-runs", key: "check_runs", summary: "total_count",
			view: "id name status conclusion title=output.title url=details_url"})
	}
	return t.one(ctx, path, nil, pullDetail)
}

// atHead reads a listing whose path is below the pull request's last commit.
func (t *toolCall) atHead(ctx context.Context, pullPath string, l listing) (result, error) {
	pull, _, err := t.fetch(ctx, t.below(pullPath), nil)
	if err != nil {
		return nil, err
	}
	t.credit(pull) // Its own workflows name its checks.
	l.path = t.below("/commits/" + textAt(pull, "head.sha") + l.path)
	return t.list(ctx, l)
}

// diff is made from the files' patches, which come in pages, where GitHub refuses a large diff outright.
func (t *toolCall) diff(ctx context.Context, pullPath string) (result, error) {
	answer, next, err := t.fetch(ctx, t.below(pullPath+"/files"), t.paging(nil))
	files, _ := answer.([]any)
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
