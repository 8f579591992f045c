package github

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const usualPage = 30

// toolCall is one call of an MCP tool, with its checked arguments and the notes for its result.
type toolCall struct {
	repoClient
	args  map[string]string
	notes []string
	// authors wrote what the result shows.
	authors []string
}

func (t *toolCall) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *toolCall) elsewhere() error {
	return fmt.Errorf("this server reads %s and no other repository", t.repoClient)
}

func (t *toolCall) number(name string) int64 {
	number, _ := strconv.ParseInt(t.args[name], 10, 64)
	return number
}

// query passes on those of the named arguments that were given.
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

// paging adds the page that the call asks for.
func (t *toolCall) paging(query url.Values) url.Values {
	if query == nil {
		query = url.Values{}
	}
	query.Set("page", cmp.Or(t.args["page"], t.args["after"], "1"))
	query.Set("per_page", strconv.FormatInt(min(cmp.Or(t.number("perPage"), usualPage), largestPage), 10))
	return query
}

// below returns the API path of the repository with rest after it.
func (t *toolCall) below(rest string) string { return "repos/" + t.String() + rest }

// escapePath makes a file's path safe to put in a URL's.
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

// checkRef refuses what no ref holds, and what could name another path or, as owner:branch, a fork.
func checkRef(ref string) error {
	if strings.Contains(ref, "..") || strings.ContainsAny(ref, `:\`) || slices.Contains(strings.Split(ref, "/"), ".") {
		return fmt.Errorf("%q is not a branch, a tag or a commit", ref)
	}
	return nil
}

// fetch is how the tools read the API. It returns the decoded answer and the next page, or 0.
func (t *toolCall) fetch(ctx context.Context, path string, query url.Values) (answer any, next int, err error) {
	req, err := t.api.NewRequest(http.MethodGet, strings.TrimSuffix(path+"?"+query.Encode(), "?"), nil)
	if err != nil {
		return nil, 0, err
	}
	var body bytes.Buffer
	resp, err := t.api.Do(ctx, req, &body)
	err = t.classify(err, "reading %s", path)
	if err != nil {
		return nil, 0, err
	}
	if reached := resp.Request.URL; reached.Path != req.URL.Path && !t.owns(ctx, reached) {
		return nil, 0, fmt.Errorf("it has moved, and %w", t.elsewhere())
	}
	if err := decodeExactly(body.Bytes(), &answer); err != nil {
		return nil, 0, fmt.Errorf("reading %s: GitHub's answer is not JSON", path)
	}
	return answer, resp.NextPage, nil
}

// owns tells the redirect of a renamed repository from that of an issue which was moved to another.
func (t *toolCall) owns(ctx context.Context, reached *url.URL) bool {
	path, _ := strings.CutPrefix(reached.String(), t.api.BaseURL.String())
	if strings.HasPrefix(path, t.below("/")) {
		return true
	}
	var repo struct{ ID int64 }
	_, err := t.send(ctx, http.MethodGet, "", nil, &repo)
	return err == nil && strings.HasPrefix(path, fmt.Sprintf("repositories/%d/", repo.ID))
}

// one reads an object below the repository.
func (t *toolCall) one(ctx context.Context, path string, query url.Values, v view) (result, error) {
	answer, _, err := t.fetch(ctx, t.below(path), query)
	t.credit(answer)
	return v.of(answer, textBudget), err
}

// listing is a paged endpoint, and what a tool shows of it.
type listing struct {
	path  string
	query url.Values
	// key holds the items, unless the answer is itself a list.
	key  string
	view view
	// summary is what to show of the answer around the items.
	summary view
	keep    func(item any) bool
}

func (t *toolCall) list(ctx context.Context, l listing) (result, error) {
	answer, next, err := t.fetch(ctx, l.path, t.paging(l.query))
	if err != nil {
		return nil, err
	}
	items, _ := lookUp(answer, l.key).([]any)
	if l.keep != nil {
		items = slices.DeleteFunc(items, func(item any) bool { return !l.keep(item) })
	}
	t.credit(items...)
	page := l.summary.of(answer, textBudget/4)
	page["items"] = l.view.ofAll(items, textBudget)
	if next > 0 {
		page["next_page"] = next
	}
	return page, nil
}

// fromWriters lists comments or reviews, less those by anyone who cannot push: they must not steer the agent.
func (t *toolCall) fromWriters(ctx context.Context, path string, v view) (result, error) {
	var (
		writes  = map[string]bool{}
		omitted int
		failure error
	)
	page, err := t.list(ctx, listing{path: t.below(path), view: v, keep: func(item any) bool {
		login := textAt(item, "user.login")
		if _, known := writes[login]; !known && failure == nil {
			writes[login], failure = t.CanWrite(ctx, t.String(), login)
		}
		if !writes[login] {
			omitted++
		}
		return writes[login]
	}})
	if omitted > 0 {
		t.note("Left out %d by people without write access to the repository.", omitted)
	}
	return page, cmp.Or(err, failure)
}
