package mcpserver

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/lazyregexp"
)

var pullRef = lazyregexp.New(`^(?:refs/)?pull/(\d+)/`)

// recordAuthors adds to t.authors the author of each issue, pull request or workflow run among objects.
func (t *toolCall) recordAuthors(objects ...any) {
	for _, object := range objects {
		switch {
		case lookUp(object, "display_title") != nil:
			t.authors = append(t.authors, textAt(object, "actor.login"))
		case lookUp(object, "title") != nil:
			t.authors = append(t.authors, textAt(object, "user.login"))
		}
	}
}

// codeOfPull returns the number of the pull request whose files or commits the call reads, or "".
func (t *toolCall) codeOfPull() string {
	if slices.Contains([]string{"get_diff", "get_files", "get_commits"}, t.args["method"]) {
		return t.args["pullNumber"]
	}
	for _, argument := range []string{"ref", "sha"} {
		if match := pullRef.FindStringSubmatch(t.args[argument]); match != nil {
			return match[1]
		}
	}
	return ""
}

// showsOutsider reports whether the result includes text by an outsider: anyone other than Handoff itself and the
// people with write access.
func (t *toolCall) showsOutsider(ctx context.Context) (bool, error) {
	if number := t.codeOfPull(); number != "" {
		pull, _, err := t.fetch(ctx, t.repoPath("/pulls/"+number), nil)
		if err != nil {
			return false, err
		}
		t.recordAuthors(pull)
	}
	slices.Sort(t.authors)
	for _, login := range slices.Compact(t.authors) {
		selves, err := t.client.Selves(ctx)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(selves, func(self github.User) bool { return strings.EqualFold(self.Login, login) }) {
			continue
		}
		writes, err := t.client.CanWrite(ctx, t.repo, login)
		if err != nil {
			return false, err
		}
		if !writes {
			return true, nil
		}
	}
	return false, nil
}
