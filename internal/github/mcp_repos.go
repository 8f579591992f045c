package github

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
	// largestDirectory keeps a listing within a result. GitHub does not page one.
	largestDirectory = 500
)

func repoTools() []mcpTool {
	return []mcpTool{
		{"get_file_contents", "Read a file or list a directory, at any branch, tag or commit.", []param{
			stringParam("path", "Default: the root"), stringParam("ref", "A branch, a tag or refs/pull/N/head"),
			stringParam("sha", "A commit, in place of ref"),
		}, getFileContents},
		{"search_code", "Find files on the default branch by their content.", searchParams("indexed"), searchCode},
		{
			"list_commits",
			"List commits, newest first.",
			paged(
				stringParam("sha", "A branch, tag or commit to start from"),
				stringParam("path", "Only commits that touch it"),
				stringParam("author", "A login or an email address"),
				stringParam("since", "ISO 8601"),
				stringParam("until", "ISO 8601"),
			),
			listCommits,
		},
		{"get_commit", "Read a commit and the files that it changed.", paged(
			required(stringParam("sha", "A commit, branch or tag")), choiceParam("detail", "none stats full_patch"),
		), getCommit},
		{"list_branches", "List branches.", paged(), func(ctx context.Context, t *toolCall) (result, error) {
			return t.list(ctx, listing{path: t.below("/branches"), view: "name sha=commit.sha protected"})
		}},
		{"list_tags", "List tags.", paged(), func(ctx context.Context, t *toolCall) (result, error) {
			return t.list(ctx, listing{path: t.below("/tags"), view: "name sha=commit.sha"})
		}},
	}
}

func getFileContents(ctx context.Context, t *toolCall) (result, error) {
	ref := cmp.Or(t.args["sha"], t.args["ref"])
	path, err := escapePath(t.args["path"])
	err = cmp.Or(err, checkRef(ref))
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	setIfGiven(query, "ref", ref)
	answer, _, err := t.fetch(ctx, t.below("/contents/"+path), query)
	if err != nil {
		return nil, err
	}
	if entries, isDirectory := answer.([]any); isDirectory {
		if len(entries) > largestDirectory {
			entries = entries[:largestDirectory]
			t.note("Only the first %d entries are shown.", largestDirectory)
		}
		return result{"items": view("name type size").ofAll(entries, largestDirectory*textBudget)}, nil
	}
	file := view("path type size sha target submodule_git_url").of(answer, textBudget)
	content, err := base64.StdEncoding.DecodeString(textAt(answer, "content"))
	switch {
	case textAt(answer, "encoding") == "none":
		t.note("The file is too large to read here; use git in the checkout.")
	case !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0:
		t.note("The file is not text.")
	default:
		file["text"] = t.bounded(string(content))
	}
	return file, err
}

// bounded returns the start of code or a diff, and says when that is not all of it.
func (t *toolCall) bounded(code string) string {
	code = untrusted.Visible(code)
	if len(code) > textBudget {
		t.note("Only the first %d bytes are shown; use git in the checkout for the rest.", textBudget)
	}
	return firstBytes(code, textBudget)
}

func listCommits(ctx context.Context, t *toolCall) (result, error) {
	_, err := escapePath(t.args["path"])
	err = cmp.Or(err, checkRef(t.args["sha"]))
	if err != nil {
		return nil, err
	}
	return t.list(ctx,
		listing{path: t.below("/commits"), query: t.query("sha", "path", "author", "since", "until"), view: commitLine})
}

func getCommit(ctx context.Context, t *toolCall) (result, error) {
	if err := checkRef(t.args["sha"]); err != nil {
		return nil, err
	}
	files := listing{
		path: t.below("/commits/" + url.PathEscape(t.args["sha"])), key: "files", view: fileLine,
		summary: commitLine + " parents=parents.sha additions=stats.additions deletions=stats.deletions",
	}
	switch t.args["detail"] {
	case "none":
		return t.one(ctx, "/commits/"+url.PathEscape(t.args["sha"]), nil, files.summary)
	case "full_patch":
		files.view += " patch"
	}
	return t.list(ctx, files)
}
