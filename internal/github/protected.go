package github

import (
	"cmp"
	"context"
	"net/http"
	"slices"
)

// rulesAgainstPushes refuse any new commit on a branch. Rules about a commit's content or signature may not.
var rulesAgainstPushes = []string{
	"update",
	"pull_request",
	"merge_queue",
	"required_status_checks",
	"required_deployments",
	"workflows",
	"code_scanning",
}

// IsProtected reports whether a branch has classic protection, or a ruleset that would refuse our push.
// A right to bypass them is not counted on.
func (c *Client) IsProtected(ctx context.Context, repo, branch string) (bool, error) {
	r, err := c.in(repo)
	if err != nil {
		return false, err
	}
	refusing := rulesAgainstPushes
	summary, err := r.branch(ctx, branch)
	switch {
	case refused(err, http.StatusNotFound):
		refusing = []string{"creation"}
	case err != nil:
		return false, err
	case *cmp.Or(summary.Protection.Enabled, &summary.Protected): // Protected is also set by a harmless ruleset.
		return true, nil
	}
	rules, err := r.rules(ctx, branch)
	return slices.ContainsFunc(rules, func(rule branchRule) bool { return slices.Contains(refusing, rule.Type) }), err
}
