package github_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

const otherApp = 77

func (f *fixture) checks(sha string) github.CheckReport {
	f.t.Helper()
	report, err := f.client.Checks(f.t.Context(), repoName, "main", sha)
	require.NoError(f.t, err)
	return report
}

func (f *fixture) setStatus(by githubtest.User, sha, name, state string) {
	f.t.Helper()
	require.NoError(f.t,
		f.repo.SetStatus(by, sha, githubtest.Status{Context: name, State: state, Description: name + " says " + state}))
}

func (f *fixture) assertChecks(sha string, required bool, want ...string) {
	f.t.Helper()
	report := f.checks(sha)
	var got []string
	for _, check := range report.Checks {
		got = append(got, fmt.Sprintf("%s %s %s", check.Name, check.State, check.Outcome))
		assert.Equal(f.t, required, check.Required, check.Name)
	}
	assert.Equal(f.t, want, got)
	assert.Equal(f.t, required, report.HasRequired)
}

func TestWithNoneRequiredAllReportedChecksCount(t *testing.T) {
	f := newFixture(t)
	sha := f.pushTopic()
	f.assertChecks(sha, false)

	for _, run := range [][2]string{
		{"a", "success"}, {"b", "neutral"}, {"c", "skipped"}, {"d", "timed_out"}, {"e", ""},
		{"replaced", "cancelled"}, {"replaced", "success"}, {"twin", "failure"}, {"twin", "success"},
		{"z", "cancelled"},
	} {
		f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: run[0], Conclusion: run[1]})
	}
	f.setStatus(f.alice, sha, "s1", "pending")
	f.setStatus(f.alice, sha, "s2", "pending")
	f.setStatus(f.alice, sha, "s2", "error")
	f.assertChecks(sha, false,
		"a passed success", "b passed neutral", "c passed skipped", "d failed timed_out", "e pending in_progress",
		"replaced passed success", "s1 pending pending", "s2 failed error",
		"twin passed success", "z failed cancelled")
}

func TestRequiredChecksAreTheUnionOfRulesetsAndProtection(t *testing.T) {
	for _, permission := range []githubtest.Permission{githubtest.Write, githubtest.Admin} {
		t.Run(permission.String(), func(t *testing.T) {
			f := newFixture(t)
			f.repo.Grant("bot", permission)
			f.repo.AddRuleset(githubtest.Ruleset{
				Branches:       "main",
				OtherRules:     []string{"code_scanning", "copilot_code_review", "invented_next_year"},
				RequiredChecks: []githubtest.RequiredCheck{{Name: "lint"}, {Name: "silent"}},
			})
			f.repo.AddRuleset(
				githubtest.Ruleset{Branches: "release/*", RequiredChecks: []githubtest.RequiredCheck{{Name: "other"}}},
			)
			f.repo.Protect("main",
				githubtest.Protection{RequiredChecks: []githubtest.RequiredCheck{{Name: "test"}, {Name: "silent"}}})
			sha := f.pushTopic()
			for name, conclusion := range map[string]string{
				"lint": "success", "test": "success", "optional": "failure",
			} {
				f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: name, Conclusion: conclusion})
			}
			f.setStatus(f.alice, sha, "test", "failure")
			f.assertChecks(sha, true, "lint passed success", "silent pending expected", "test passed success",
				"test failed failure")
		})
	}
}

func TestACheckPinnedToAnAppIgnoresOthers(t *testing.T) {
	f := newFixture(t)
	f.repo.AddRuleset(githubtest.Ruleset{RequiredChecks: []githubtest.RequiredCheck{{Name: "scan", AppID: otherApp}}})
	f.repo.Protect("main",
		githubtest.Protection{RequiredChecks: []githubtest.RequiredCheck{{Name: "build", AppID: otherApp}}})
	sha := f.pushTopic()
	for _, name := range []string{"build", "scan"} {
		f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: name, Conclusion: "success"})
		f.setStatus(f.alice, sha, name, "success")
	}
	f.assertChecks(sha, true, "build pending expected", "scan pending expected")

	f.repo.Grant("ci[bot]", githubtest.Write)
	f.setStatus(f.server.AddUser("ci[bot]"), sha, "build", "success")
	f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "scan", Conclusion: "failure", AppID: otherApp})
	f.assertChecks(sha, true, "build passed success", "scan failed failure")
}

func TestMissingRulesMeanNoneButARateLimitDoesNot(t *testing.T) {
	f := newFixture(t)
	f.repo.Grant("bot", githubtest.Admin)
	sha := f.pushTopic()
	f.server.Inject(
		githubtest.Fault{Path: "/rules/branches/main", Status: http.StatusForbidden, Message: "Upgrade to GitHub Pro"},
	)
	f.assertChecks(sha, false)

	f.repo.Protect("main", githubtest.Protection{})
	for _, path := range []string{"/rules/branches/main", "/protection"} {
		f.server.Inject(githubtest.Fault{
			Path:    path,
			Status:  http.StatusForbidden,
			Message: "You have exceeded a secondary rate limit.",
		})
		_, err := f.client.Checks(t.Context(), repoName, "main", sha)
		requireKind(t, fault.RateLimited, err)
	}
}

func TestABaseWithASlashHasItsRules(t *testing.T) {
	f := newFixture(t)
	sha := f.pushTopic()
	f.repo.AddRuleset(
		githubtest.Ruleset{Branches: "copilot/*", RequiredChecks: []githubtest.RequiredCheck{{Name: "a"}}},
	)
	f.repo.Protect(topic, githubtest.Protection{RequiredChecks: []githubtest.RequiredCheck{{Name: "b"}}})
	report, err := f.client.Checks(t.Context(), repoName, topic, sha)
	require.NoError(t, err)
	assert.Len(t, report.Checks, 2)
}

func TestExpectsChecks(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(f *fixture, sha string)
		want    bool
	}{
		"a workflow": {func(f *fixture, _ string) { f.repo.AddWorkflow(".github/workflows/ci.yml", "active") }, true},
		"a disabled workflow": {
			func(f *fixture, _ string) { f.repo.AddWorkflow(".github/workflows/ci.yml", "disabled_manually") }, false,
		},
		"Dependabot alone": {
			func(f *fixture, _ string) { f.repo.AddWorkflow("dynamic/dependabot/dependabot-updates", "active") }, false,
		},
		"a run":    {func(f *fixture, sha string) { f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "ci"}) }, true},
		"a status": {func(f *fixture, sha string) { f.setStatus(f.alice, sha, "ci", "success") }, true},
		"no Actions at all": {
			func(f *fixture, _ string) { f.server.Inject(githubtest.Fault{Path: "/workflows", Status: 404}) }, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			sha := f.pushTopic()
			tc.arrange(f, sha)
			expected, err := f.client.ExpectsChecks(t.Context(), repoName, sha, nil, true)
			require.NoError(t, err)
			assert.Equal(t, tc.want, expected)
		})
	}
}
