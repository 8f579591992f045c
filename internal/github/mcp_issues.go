package github

import (
	"cmp"
	"context"
	"strings"
)

const (
	issueLine   view = "number title state author=user.login labels=labels.name comments created_at updated_at"
	issueDetail view = issueLine + " body state_reason assignees=assignees.login milestone=milestone.title closed_at url=html_url"
	commentLine view = "id author=user.login body created_at"
)

// afterParam is a cursor in GitHub's own server, which reads these lists through GraphQL.
func afterParam() param {
	return param{name: "after", kind: "string", description: "The same as page"}
}

func issueTools() []mcpTool {
	return []mcpTool{
		{
			"issue_read",
			"Read an issue, or its comments, labels, sub-issues or parent.",
			paged(
				required(choiceParam("method", "get get_comments get_sub_issues get_parent get_labels")),
				required(numberParam("issue_number", "")),
			),
			readIssue,
		},
		{
			"list_issues",
			"List issues, without their bodies. With no state, both open and closed ones.",
			paged(
				choiceParam("state", "OPEN CLOSED"),
				param{name: "labels", kind: "array"},
				stringParam("since", "Updated since, in ISO 8601"),
				choiceParam("orderBy", "CREATED_AT UPDATED_AT COMMENTS"),
				choiceParam("direction", "ASC DESC"),
				afterParam(),
			),
			listIssues,
		},
		{"search_issues", "Search issues.", searchParams(issueSorts), searchIssues},
	}
}

func readIssue(ctx context.Context, t *toolCall) (result, error) {
	path := "/issues/" + t.args["issue_number"]
	switch t.args["method"] {
	case "get_comments":
		return t.fromWriters(ctx, path+"/comments", commentLine)
	case "get_labels":
		return t.list(ctx, listing{path: t.below(path + "/labels"), view: "name description"})
	case "get_sub_issues": // These, and a parent, can be in other repositories.
		return t.list(ctx, listing{path: t.below(path + "/sub_issues"), view: issueLine, keep: t.holds})
	case "get_parent":
		parent, _, err := t.fetch(ctx, t.below(path+"/parent"), nil)
		if err == nil && !t.holds(parent) {
			err = t.elsewhere()
		}
		t.credit(parent)
		return issueDetail.of(parent, textBudget), err
	}
	return t.one(ctx, path, nil, issueDetail)
}

func listIssues(ctx context.Context, t *toolCall) (result, error) {
	query := t.query("labels", "since", "direction")
	query.Set("state", cmp.Or(t.args["state"], "all"))
	setIfGiven(query, "sort", strings.TrimSuffix(t.args["orderBy"], "_at"))
	return t.list(ctx, listing{
		path:  t.below("/issues"),
		query: query,
		view:  issueLine,
		keep:  func(issue any) bool { return !isPull(issue) },
	})
}
