package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// requirement is a check that a branch requires. If app is positive, only a report from the app with that ID counts.
type requirement struct {
	name string
	app  int64
}

func (q requirement) metBy(c Check) bool {
	if c.run != nil {
		return c.Name == q.name && (q.app <= 0 || c.run.App.GetID() == q.app)
	}
	// A status does not say which app posted it. All that can be ruled out is a status that a person posted.
	return strings.EqualFold(c.Name, q.name) && (q.app <= 0 || c.status.Creator.GetType() != "User")
}

// onlyRequired keeps the reported checks that are required, and adds a pending check for each requirement that has no
// report yet.
func onlyRequired(reported []Check, required []requirement) []Check {
	var counted []Check
	for _, check := range reported {
		if slices.ContainsFunc(required, func(q requirement) bool { return q.metBy(check) }) {
			check.Required = true
			counted = append(counted, check)
		}
	}
	for _, q := range required {
		expected := Check{Name: q.name, State: CheckPending, Outcome: "expected", Required: true}
		if !slices.ContainsFunc(reported, q.metBy) && !slices.Contains(counted, expected) {
			counted = append(counted, expected)
		}
	}
	return counted
}

func (r repoClient) requirements(ctx context.Context, branch string) ([]requirement, error) {
	byRules, err := r.requiredByRulesets(ctx, branch)
	if err != nil {
		return nil, err
	}
	protection, err := r.protectedChecks(ctx, branch)
	return append(byRules, requiredByProtection(protection)...), err
}

// branchRule replaces go-github's type, with which one unknown rule type fails the whole listing.
type branchRule struct {
	Type       string
	Parameters struct {
		Checks []struct {
			Context       string
			IntegrationID int64 `json:"integration_id"`
		} `json:"required_status_checks"`
	}
}

func (r repoClient) rules(ctx context.Context, branch string) ([]branchRule, error) {
	rules, err := listAs[branchRule](ctx, r, "/rules/branches/"+url.PathEscape(branch), nil)
	err = r.classify(err, "reading the rules for %s in %s", branch, r)
	if IsUnavailable(err) {
		return nil, nil // Older servers, and private repositories on the free plan, have no rulesets.
	}
	return rules, err
}

func (r repoClient) requiredByRulesets(ctx context.Context, branch string) ([]requirement, error) {
	rules, err := r.rules(ctx, branch)
	var required []requirement
	for _, rule := range rules {
		for _, check := range rule.Parameters.Checks {
			required = append(required, requirement{check.Context, check.IntegrationID})
		}
	}
	return required, err
}

// protectedChecks returns what classic branch protection demands, or nil.
func (r repoClient) protectedChecks(ctx context.Context, branch string) (*gh.RequiredStatusChecks, error) {
	protection, _, err := r.api.Repositories.GetBranchProtection(ctx, r.owner, r.name, branch)
	if errors.Is(err, gh.ErrBranchNotProtected) {
		return nil, nil
	}
	err = r.classify(err, "reading the protection of %s in %s", branch, r)
	if !IsUnavailable(err) {
		return protection.GetRequiredStatusChecks(), err
	}
	// Only admins can read that endpoint. The branch itself has a summary that anybody can read.
	summary, err := r.branch(ctx, branch)
	if err != nil || summary.Protection.Checks.Enforcement == "off" {
		return nil, err
	}
	return &summary.Protection.Checks.RequiredStatusChecks, nil
}

type branchSummary struct {
	Protected  bool
	Protection struct {
		Enabled *bool
		Checks  struct {
			gh.RequiredStatusChecks
			Enforcement string `json:"enforcement_level"`
		} `json:"required_status_checks"`
	}
}

func (r repoClient) branch(ctx context.Context, name string) (branchSummary, error) {
	var summary branchSummary
	_, err := r.send(ctx, http.MethodGet, "/branches/"+url.PathEscape(name), nil, &summary)
	return summary, r.classify(err, "reading the branch %s of %s", name, r)
}

func requiredByProtection(protection *gh.RequiredStatusChecks) []requirement {
	var required []requirement
	for _, check := range protection.GetChecks() {
		required = append(required, requirement{check.Context, check.GetAppID()})
	}
	// Contexts is the older form of the same list. It repeats the names above, without their apps.
	for _, name := range protection.GetContexts() {
		if !slices.ContainsFunc(required, func(q requirement) bool { return q.name == name }) {
			required = append(required, requirement{name: name})
		}
	}
	return required
}
