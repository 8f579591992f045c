package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/untrusted"
)

const (
	commitLine view = "sha message=commit.message author=commit.author.name login=author.login date=commit.author.date"
	fileLine   view = "filename previous_filename status additions deletions"
	// largestDirectory is how many entries of a directory fit in one result. GitHub does not page directories.
	largestDirectory = 500
)

func repoTools() []toolSpec {
	return []toolSpec{
		{"get_file_contents", "Read a file or list a directory, at any branch, tag or commit.", []param{
			stringParam("path", "Default: the root"), stringParam("ref", "A branch, a tag or refs/pull/N/head"),
			stringParam("sha", "A commit, in place of ref"),
		}, getFileContents},
		{"search_code", "Find files on the default branch by their content.", searchParams("indexed"), searchCode},
		{
			"list_commits",
			"List commits, newest first.",
			paged(stringParam("sha", "A branch, tag or commit to start from"),
				stringParam("path", "Only commits that touch it"), stringParam("author", "A login or an email address"),
				stringParam("since", "ISO 8601"), stringParam("until", "ISO 8601")),
			listCommits,
		},
		{"get_commit", "Read a commit and the files that it changed.", paged(
			required(stringParam("sha", "A commit, branch or tag")), choiceParam("detail", "none stats full_patch"),
		), getCommit},
		{"list_branches", "List branches.", paged(), func(ctx context.Context, t *toolCall) (result, error) {
			return t.list(ctx, listing{path: t.repoPath("/branches"), view: "name sha=commit.sha protected"})
		}},
		{"list_tags", "List tags.", paged(), func(ctx context.Context, t *toolCall) (result, error) {
			return t.list(ctx, listing{path: t.repoPath("/tags"), view: "name sha=commit.sha"})
		}},
	}
}

func getFileContents(ctx context.Context, t *toolCall) (result, error) {
	ref := cmp.Or(t.args["sha"], t.args["ref"])
	path, err := escapePath(t.args["path"])
	if err != nil {
		return nil, err
	}
	if err := checkRef(ref); err != nil {
		return nil, err
	}
	query := url.Values{}
	setIfGiven(query, "ref", ref)
	response, _, err := t.fetch(ctx, t.repoPath("/contents/"+path), query)
	if err != nil {
		return nil, err
	}
	if entries, isDirectory := response.([]any); isDirectory {
		if len(entries) > largestDirectory {
			entries = entries[:largestDirectory]
			t.note("Only the first %d entries are shown.", largestDirectory)
		}
		return result{"items": view("name type size").ofAll(entries, largestDirectory*textBudget)}, nil
	}
	file := view("path type size sha target submodule_git_url").of(response, textBudget)
	content, err := base64.StdEncoding.DecodeString(textAt(response, "content"))
	switch {
	case textAt(response, "encoding") == "none":
		t.note("The file is too large to read here; use git in the checkout.")
	case !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0:
		t.note("The file is not text.")
	default:
		file["text"] = t.bounded(string(content))
	}
	return file, err
}

// bounded cuts code or a diff to textBudget, and adds a note to the result if anything was cut.
func (t *toolCall) bounded(code string) string {
	code = untrusted.Visible(code)
	if len(code) > textBudget {
		t.note("Only the first %d bytes are shown; use git in the checkout for the rest.", textBudget)
	}
	return untrusted.FirstBytes(code, textBudget)
}

func listCommits(ctx context.Context, t *toolCall) (result, error) {
	if _, err := escapePath(t.args["path"]); err != nil {
		return nil, err
	}
	if err := checkRef(t.args["sha"]); err != nil {
		return nil, err
	}
	return t.list(ctx, listing{
		path:  t.repoPath("/commits"),
		query: t.query("sha", "path", "author", "since", "until"),
		view:  commitLine,
	})
}

func getCommit(ctx context.Context, t *toolCall) (result, error) {
	if err := checkRef(t.args["sha"]); err != nil {
		return nil, err
	}
	files := listing{
		path: t.repoPath("/commits/" + url.PathEscape(t.args["sha"])), key: "files", view: fileLine,
		summary: commitLine + " parents=parents.sha additions=stats.additions deletions=stats.deletions",
	}
	switch t.args["detail"] {
	case "none":
		return t.fetchObject(ctx, "/commits/"+url.PathEscape(t.args["sha"]), nil, files.summary)
	case "full_patch":
		files.view += " patch"
	}
	return t.list(ctx, files)
}
