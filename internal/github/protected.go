package github

import (
	"context"
	"net/http"
	"slices"
)

// rulesAgainstPushes are the rule types that refuse any direct push to a branch. Rules about a commit's content or
// signature are left out, because a push may satisfy them.
var rulesAgainstPushes = []string{
	"update",
	"pull_request",
	"merge_queue",
	"required_status_checks",
	"required_deployments",
	"workflows",
	"code_scanning",
}

// IsProtected reports whether a branch has classic protection, or a ruleset that would refuse a push. It ignores any
// right that Handoff may have to bypass them.
func (c *Client) IsProtected(ctx context.Context, repo, branch string) (bool, error) {
	r, err := c.forRepo(repo)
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
	case summary.hasClassicProtection():
		return true, nil
	}
	rules, err := r.rules(ctx, branch)
	return slices.ContainsFunc(rules, func(rule rulesetRule) bool { return slices.Contains(refusing, rule.Type) }), err
}
