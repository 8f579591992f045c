package github

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
)

var (
	scopeQualifier = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)-?\b(repo|org|user|owner|enterprise):[^\s)]+`)
	})
	orOperator = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bOR\b`) })
)

func searchParams(sorts string) []param {
	return paged(required(stringParam("query", "GitHub's search syntax, without OR, repo:, org: or user:")),
		choiceParam("sort", sorts), choiceParam("order", "asc desc"))
}

// scopedQuery refuses what would widen a search, since even the number of matches elsewhere tells something.
func (t *toolCall) scopedQuery(kind string) (string, error) {
	scope := "repo:" + t.String()
	widens := false
	query := scopeQualifier().ReplaceAllStringFunc(t.args["query"], func(qualifier string) string {
		widens = widens || !strings.EqualFold(strings.ReplaceAll(qualifier, `"`, ""), scope)
		return ""
	})
	switch {
	case widens || scopeQualifier().MatchString(query):
		return "", errors.Join(t.elsewhere(), errors.New("leave repo:, org:, user: and owner: out of the query"))
	case orOperator().MatchString(query):
		return "", errors.New("OR could reach outside the repository: search once for each alternative")
	}
	// The scope comes first, out of the reach of a trailing NOT or an open quote.
	return strings.TrimSpace(scope+" "+kind) + " " + strings.TrimSpace(query), nil
}

// search also filters the results, whatever GitHub made of the query, and shows no total.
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
		return strings.EqualFold(textAt(file, "repository.full_name"), t.String())
	})
}

const issueSorts = "comments reactions interactions created updated"

func searchIssues(ctx context.Context, t *toolCall) (result, error) {
	return t.search(ctx, "issues", "is:issue", issueLine,
		func(issue any) bool { return t.holds(issue) && !isPull(issue) })
}

func searchPulls(ctx context.Context, t *toolCall) (result, error) {
	return t.search(ctx, "issues", "is:pr", issueLine+" draft merged_at=pull_request.merged_at",
		func(issue any) bool { return t.holds(issue) && isPull(issue) })
}

// holds reports whether an issue or pull request is in the repository.
func (t *toolCall) holds(issue any) bool {
	return strings.HasSuffix(strings.ToLower(textAt(issue, "repository_url")), strings.ToLower("/"+t.below("")))
}

func isPull(issue any) bool { return lookUp(issue, "pull_request") != nil }
