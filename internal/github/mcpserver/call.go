package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/github"
)

// toolCall is one call of an MCP tool, with its validated arguments and the notes to add to its result.
type toolCall struct {
	client *github.Client
	reader github.Reader
	// repo is owner/name.
	repo  string
	args  map[string]string
	notes []string
	// authors holds the logins of the people who wrote the text in the result.
	authors []string
}

func (t *toolCall) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *toolCall) otherRepoError() error {
	return fmt.Errorf("this server reads %s and no other repository", t.repo)
}

func (t *toolCall) number(name string) int64 {
	number, _ := strconv.ParseInt(t.args[name], 10, 64)
	return number
}

// query returns the named arguments as URL parameters, leaving out those that the call did not give.
func (t *toolCall) query(names ...string) url.Values {
	query := url.Values{}
	for _, name := range names {
		setIfGiven(query, name, t.args[name])
	}
	return query
}

func setIfGiven(query url.Values, name, value string) {
	if value != "" {
		query.Set(name, value)
	}
}

// paging adds to query the page number and page size that the call asks for.
func (t *toolCall) paging(query url.Values) url.Values {
	if query == nil {
		query = url.Values{}
	}
	query.Set("page", cmp.Or(t.args["page"], t.args["after"], "1"))
	size := min(cmp.Or(t.number("perPage"), github.DefaultPageSize), github.MaxPageSize)
	query.Set("per_page", strconv.FormatInt(size, 10))
	return query
}

// repoPath returns the repository's API path, followed by suffix.
func (t *toolCall) repoPath(suffix string) string { return "repos/" + t.repo + suffix }

// escapePath escapes a file's path for use in a URL. It refuses a path that could leave the repository.
func escapePath(path string) (string, error) {
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	segments = slices.DeleteFunc(segments, func(segment string) bool { return segment == "." })
	if slices.Contains(segments, "..") || strings.Contains(path, `\`) {
		return "", fmt.Errorf(`%q must be a path from the repository's root, with no ".." or backslash`, path)
	}
	for i := range segments {
		segments[i] = url.PathEscape(segments[i])
	}
	return strings.Join(segments, "/"), nil
}

// checkRef refuses a ref that could reach another API path, or a fork by way of owner:branch.
func checkRef(ref string) error {
	if strings.Contains(ref, "..") || strings.ContainsAny(ref, `:\`) || slices.Contains(strings.Split(ref, "/"), ".") {
		return fmt.Errorf("%q is not a branch, a tag or a commit", ref)
	}
	return nil
}

// fetch reads an API path. It returns the decoded response and the number of the next page, or 0 on the last.
func (t *toolCall) fetch(ctx context.Context, path string, query url.Values) (response any, next int, err error) {
	body, next, err := t.reader.Get(ctx, path, query)
	if errors.Is(err, github.ErrMoved) {
		return nil, 0, fmt.Errorf("it has moved, and %w", t.otherRepoError())
	}
	if err != nil {
		return nil, 0, err
	}
	if err := decodeExactly(body, &response); err != nil {
		return nil, 0, fmt.Errorf("reading %s: GitHub's answer is not JSON", path)
	}
	return response, next, nil
}

// fetchObject reads one object at a path below the repository, and returns the fields that v names.
func (t *toolCall) fetchObject(ctx context.Context, path string, query url.Values, v view) (result, error) {
	response, _, err := t.fetch(ctx, t.repoPath(path), query)
	t.recordAuthors(response)
	return v.of(response, textBudget), err
}

// listing describes a paged endpoint, and what a tool shows of its response.
type listing struct {
	path  string
	query url.Values
	// key is the field of the response that holds the items. It is empty if the response is itself a list.
	key  string
	view view
	// summary names the other fields of the response to show.
	summary view
	keep    func(item any) bool
}

func (t *toolCall) list(ctx context.Context, l listing) (result, error) {
	response, next, err := t.fetch(ctx, l.path, t.paging(l.query))
	if err != nil {
		return nil, err
	}
	items, _ := lookUp(response, l.key).([]any)
	if l.keep != nil {
		items = slices.DeleteFunc(items, func(item any) bool { return !l.keep(item) })
	}
	t.recordAuthors(items...)
	page := l.summary.of(response, textBudget/4)
	page["items"] = l.view.ofAll(items, textBudget)
	if next > 0 {
		page["next_page"] = next
	}
	return page, nil
}

// listByWriters lists comments or reviews. It leaves out those by people without write access, who must not be able to
// steer the agent.
func (t *toolCall) listByWriters(ctx context.Context, path string, v view) (result, error) {
	var (
		writes  = map[string]bool{}
		omitted int
		failure error
	)
	page, err := t.list(ctx, listing{path: t.repoPath(path), view: v, keep: func(item any) bool {
		login := textAt(item, "user.login")
		if _, known := writes[login]; !known && failure == nil {
			writes[login], failure = t.client.CanWrite(ctx, t.repo, login)
		}
		if !writes[login] {
			omitted++
		}
		return writes[login]
	}})
	if omitted > 0 {
		t.note("Left out %d by people without write access to the repository.", omitted)
	}
	if err != nil {
		return nil, err
	}
	return page, failure
}
