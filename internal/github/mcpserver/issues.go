package mcpserver

import (
	"cmp"
	"context"
	"strings"
)

const (
	issueLine   view = "number title state author=user.login labels=labels.name comments created_at updated_at"
	issueDetail view = issueLine +
		" body state_reason assignees=assignees.login milestone=milestone.title closed_at url=html_url"
	commentLine view = "id author=user.login body created_at"
)

// afterParam is the paging cursor of GitHub's own server, which reads these lists through GraphQL. Here it is a page
// number.
func afterParam() param {
	return param{name: "after", kind: "string", description: "The same as page"}
}

func issueTools() []toolSpec {
	return []toolSpec{
		{
			"issue_read",
			"Read an issue, or its comments, labels, sub-issues or parent.",
			paged(required(choiceParam("method", "get get_comments get_sub_issues get_parent get_labels")),
				required(numberParam("issue_number", ""))),
			readIssue,
		},
		{
			"list_issues",
			"List issues, without their bodies. With no state, both open and closed ones.",
			paged(choiceParam("state", "OPEN CLOSED"), param{name: "labels", kind: "array"},
				stringParam("since", "Updated since, in ISO 8601"),
				choiceParam("orderBy", "CREATED_AT UPDATED_AT COMMENTS"), choiceParam("direction", "ASC DESC"),
				afterParam()),
			listIssues,
		},
		{"search_issues", "Search issues.", searchParams(issueSorts), searchIssues},
	}
}

func readIssue(ctx context.Context, t *toolCall) (result, error) {
	path := "/issues/" + t.args["issue_number"]
	switch t.args["method"] {
	case "get_comments":
		return t.listByWriters(ctx, path+"/comments", commentLine)
	case "get_labels":
		return t.list(ctx, listing{path: t.repoPath(path + "/labels"), view: "name description"})
	case "get_sub_issues": // Sub-issues and parents can belong to other repositories.
		return t.list(ctx, listing{path: t.repoPath(path + "/sub_issues"), view: issueLine, keep: t.inRepo})
	case "get_parent":
		parent, _, err := t.fetch(ctx, t.repoPath(path+"/parent"), nil)
		if err == nil && !t.inRepo(parent) {
			err = t.otherRepoError()
		}
		t.recordAuthors(parent)
		return issueDetail.of(parent, textBudget), err
	}
	return t.fetchObject(ctx, path, nil, issueDetail)
}

func listIssues(ctx context.Context, t *toolCall) (result, error) {
	query := t.query("labels", "since", "direction")
	query.Set("state", cmp.Or(t.args["state"], "all"))
	setIfGiven(query, "sort", strings.TrimSuffix(t.args["orderBy"], "_at"))
	return t.list(ctx, listing{
		path:  t.repoPath("/issues"),
		query: query,
		view:  issueLine,
		keep:  func(issue any) bool { return !isPull(issue) },
	})
}
