package mcpserver

import (
	"context"
	"errors"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	scopeQualifier = lazyregexp.New(`(?i)-?\b(repo|org|user|owner|enterprise):[^\s)]+`)
	orOperator     = lazyregexp.New(`\bOR\b`)
)

func searchParams(sorts string) []param {
	return paged(required(stringParam("query", "GitHub's search syntax, without OR, repo:, org: or user:")),
		choiceParam("sort", sorts), choiceParam("order", "asc desc"))
}

// scopedQuery returns the call's query, limited to the repository. It refuses a query that would widen the search,
// because even the number of matches in another repository leaks information.
func (t *toolCall) scopedQuery(kind string) (string, error) {
	scope := "repo:" + t.repo
	widens := false
	query := scopeQualifier.ReplaceAllStringFunc(t.args["query"], func(qualifier string) string {
		widens = widens || !strings.EqualFold(strings.ReplaceAll(qualifier, `"`, ""), scope)
		return ""
	})
	switch {
	case widens || scopeQualifier.MatchString(query):
		return "", errors.Join(t.otherRepoError(), errors.New("leave repo:, org:, user: and owner: out of the query"))
	case orOperator.MatchString(query):
		return "", errors.New("OR could reach outside the repository: search once for each alternative")
	}
	// The scope comes first, where a trailing NOT or an unclosed quote in the query cannot affect it.
	return strings.TrimSpace(scope+" "+kind) + " " + strings.TrimSpace(query), nil
}

// search runs a scoped search. In case GitHub read the query more widely than intended, it also filters the results
// with keep and leaves out the total count.
func (t *toolCall) search(ctx context.Context, index, kind string, v view, keep func(any) bool) (result, error) {
	scoped, err := t.scopedQuery(kind)
	if err != nil {
		return nil, err
	}
	query := t.query("sort", "order")
	query.Set("q", scoped)
	return t.list(ctx, listing{
		path:    "search/" + index,
		query:   query,
		key:     "items",
		view:    v,
		summary: "incomplete_results",
		keep:    keep,
	})
}

func searchCode(ctx context.Context, t *toolCall) (result, error) {
	return t.search(ctx, "code", "", "path sha", func(file any) bool {
		return strings.EqualFold(textAt(file, "repository.full_name"), t.repo)
	})
}

const issueSorts = "comments reactions interactions created updated"

func searchIssues(ctx context.Context, t *toolCall) (result, error) {
	return t.search(ctx, "issues", "is:issue", issueLine,
		func(issue any) bool { return t.inRepo(issue) && !isPull(issue) })
}

func searchPulls(ctx context.Context, t *toolCall) (result, error) {
	return t.search(ctx, "issues", "is:pr", issueLine+" draft merged_at=pull_request.merged_at",
		func(issue any) bool { return t.inRepo(issue) && isPull(issue) })
}

// inRepo reports whether an issue or pull request belongs to the repository.
func (t *toolCall) inRepo(issue any) bool {
	return strings.HasSuffix(strings.ToLower(textAt(issue, "repository_url")), strings.ToLower("/"+t.repoPath("")))
}

func isPull(issue any) bool { return lookUp(issue, "pull_request") != nil }
