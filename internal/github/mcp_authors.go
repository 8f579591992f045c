package github

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

var pullRef = regexp.MustCompile(`^(?:refs/)?pull/(\d+)/`)

// credit notes who is behind each issue, pull request or workflow run that the result shows.
func (t *toolCall) credit(objects ...any) {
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

// showsOutsider reports whether the result has text by anyone but writers and Handoff itself.
func (t *toolCall) showsOutsider(ctx context.Context) (bool, error) {
	if number := t.codeOfPull(); number != "" {
		pull, _, err := t.fetch(ctx, t.below("/pulls/"+number), nil)
		if err != nil {
			return false, err
		}
		t.credit(pull)
	}
	slices.Sort(t.authors)
	for _, login := range slices.Compact(t.authors) {
		selves, err := t.Selves(ctx)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(selves, func(self User) bool { return strings.EqualFold(self.Login, login) }) {
			continue
		}
		if writes, err := t.CanWrite(ctx, t.String(), login); err != nil || !writes {
			return err == nil, err
		}
	}
	return false, nil
}
