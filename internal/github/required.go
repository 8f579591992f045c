package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// expectedOutcome is GitHub's word for a required check that has not reported.
const expectedOutcome = "expected"

// requirementKind is the rule that a requirement comes from.
type requirementKind int

const (
	statusCheckRule requirementKind = iota
	// workflowRule names a workflow's file, and codeScanningRule a tool.
	workflowRule
	codeScanningRule
)

// requirement is a check that a branch requires. If app is positive, only a report from the app with that ID counts.
type requirement struct {
	name string
	app  int64
	kind requirementKind
}

func (q requirement) metBy(c Check) bool {
	switch {
	case q.kind == workflowRule:
		// A run's path may have a repository before the file, and a ref after it.
		return c.workflow != nil && strings.Contains(c.workflow.Path, q.name)
	case q.kind == codeScanningRule:
		return c.isCodeScanning() && strings.EqualFold(c.Name, q.name)
	case c.run != nil:
		// A job that was read in place of its check run has no app ID.
		return c.Name == q.name && (q.app <= 0 || c.run.App.GetID() == q.app || c.run.App.GetID() == 0)
	}
	// A status does not say which app posted it. All that can be ruled out is a status that a person posted.
	return c.status != nil && strings.EqualFold(c.Name, q.name) && (q.app <= 0 || c.status.Creator.GetType() != "User")
}

// countChecks decides which reported checks count, and adds a pending check for each requirement that has no report
// yet. All count unless a status check is required.
func countChecks(reported []Check, required []requirement) (report CheckReport) {
	report.HasRequired = slices.ContainsFunc(required, func(q requirement) bool { return q.kind == statusCheckRule })
	for i, check := range reported {
		reported[i].Required = slices.ContainsFunc(required, func(q requirement) bool { return q.metBy(check) })
	}
	for _, check := range reported {
		// A job that is not required still counts if its failure cancelled one that is.
		cancelledRequired := check.FoundFault() && slices.ContainsFunc(reported, func(other Check) bool {
			return other.Required && other.wasCancelled() && other.SharesRunWith(check)
		})
		if check.Required || cancelledRequired || !report.HasRequired {
			report.Checks = append(report.Checks, check)
		} else {
			report.Optional = append(report.Optional, check)
		}
	}
	for _, q := range required {
		expected := Check{Name: q.name, State: CheckPending, Outcome: expectedOutcome, Required: true}
		if !slices.ContainsFunc(reported, q.metBy) && !slices.Contains(report.Checks, expected) {
			report.Checks = append(report.Checks, expected)
		}
	}
	return report
}

func (r repoClient) requirements(ctx context.Context, branch string, summary branchSummary) ([]requirement, error) {
	byRules, err := r.requiredByRulesets(ctx, branch)
	if err != nil {
		return nil, err
	}
	protection, err := r.protectedChecks(ctx, branch, summary)
	return append(byRules, requiredByProtection(protection)...), err
}

func (r repoClient) requiredByRulesets(ctx context.Context, branch string) ([]requirement, error) {
	rules, err := r.rules(ctx, branch)
	var required []requirement
	for _, rule := range rules {
		for _, check := range rule.Parameters.Checks {
			required = append(required, requirement{name: check.Context, app: check.IntegrationID})
		}
		for _, workflow := range rule.Parameters.Workflows {
			required = append(required, requirement{name: workflow.Path, kind: workflowRule})
		}
		for _, scanner := range rule.Parameters.Scanners {
			required = append(required, requirement{name: scanner.Tool, kind: codeScanningRule})
		}
	}
	return required, err
}

// protectedChecks returns what classic branch protection demands, or nil.
func (r repoClient) protectedChecks(
	ctx context.Context, branch string, summary branchSummary,
) (*gh.RequiredStatusChecks, error) {
	if !summary.hasClassicProtection() {
		return nil, nil // GitHub would answer 404, which counts against the rate limit each time.
	}
	protection, _, err := r.api.Repositories.GetBranchProtection(ctx, r.owner, r.name, branch)
	if errors.Is(err, gh.ErrBranchNotProtected) {
		return nil, nil
	}
	err = r.classify(err, "reading the protection of %s in %s", branch, r)
	if !IsUnavailable(err) {
		return protection.GetRequiredStatusChecks(), err
	}
	// Only admins can read that endpoint. The branch itself has a summary that anybody can read.
	if summary.Protection.Checks.Enforcement == "off" {
		return nil, nil
	}
	return &summary.Protection.Checks.RequiredStatusChecks, nil
}

type branchSummary struct {
	Commit     struct{ SHA string }
	Protected  bool
	Protection struct {
		Enabled *bool
		Checks  struct {
			gh.RequiredStatusChecks
			Enforcement string `json:"enforcement_level"`
		} `json:"required_status_checks"`
	}
}

// hasClassicProtection prefers Enabled, because any ruleset sets Protected, even a harmless one.
func (s branchSummary) hasClassicProtection() bool {
	return *cmp.Or(s.Protection.Enabled, &s.Protected)
}

func (r repoClient) branch(ctx context.Context, name string) (branchSummary, error) {
	var summary branchSummary
	_, err := r.send(ctx, http.MethodGet, "/branches/"+url.PathEscape(name), nil, &summary)
	return summary, r.classify(err, "reading the branch %s of %s", name, r)
}

func requiredByProtection(protection *gh.RequiredStatusChecks) []requirement {
	var required []requirement
	for _, check := range protection.GetChecks() {
		required = append(required, requirement{name: check.Context, app: check.GetAppID()})
	}
	// Contexts is the older form of the same list. It repeats the names above, without their apps.
	for _, name := range protection.GetContexts() {
		if !slices.ContainsFunc(required, func(q requirement) bool { return q.name == name }) {
			required = append(required, requirement{name: name})
		}
	}
	return required
}
