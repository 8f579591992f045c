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

func (w *world) checks(sha string) github.CheckReport {
	w.t.Helper()
	report, err := w.client.Checks(w.t.Context(), repoName, "main", sha)
	require.NoError(w.t, err)
	return report
}

func (w *world) setStatus(by githubtest.User, sha, name, state string) {
	w.t.Helper()
	require.NoError(w.t,
		w.repo.SetStatus(by, sha, githubtest.Status{Context: name, State: state, Description: name + " says " + state}))
}

func (w *world) assertChecks(sha string, required bool, want ...string) {
	w.t.Helper()
	report := w.checks(sha)
	var got []string
	for _, check := range report.Checks {
		got = append(got, fmt.Sprintf("%s %s %s", check.Name, check.State, check.Outcome))
		assert.Equal(w.t, required, check.Required, check.Name)
	}
	assert.Equal(w.t, want, got)
	assert.Equal(w.t, required, report.HasRequired)
}

func TestWithNoneRequiredAllReportedChecksCount(t *testing.T) {
	w := newWorld(t)
	sha := w.pushTopic()
	w.assertChecks(sha, false)

	for _, run := range [][2]string{
		{"a", "success"}, {"b", "neutral"}, {"c", "skipped"}, {"d", "timed_out"}, {"e", ""},
		{"replaced", "cancelled"}, {"replaced", "success"}, {"twin", "failure"}, {"twin", "success"}, {"z", "cancelled"},
	} {
		w.repo.AddCheckRun(sha, githubtest.CheckRun{Name: run[0], Conclusion: run[1]})
	}
	w.setStatus(w.alice, sha, "s1", "pending")
	w.setStatus(w.alice, sha, "s2", "pending")
	w.setStatus(w.alice, sha, "s2", "error")
	w.assertChecks(sha, false,
		"a passed success", "b passed neutral", "c passed skipped", "d failed timed_out", "e pending in_progress",
		"replaced passed success", "s1 pending pending", "s2 failed error",
		"twin passed success", "twin failed failure", "z failed cancelled")
}

func TestRequiredChecksAreTheUnionOfRulesetsAndProtection(t *testing.T) {
	for _, permission := range []githubtest.Permission{githubtest.Write, githubtest.Admin} {
		t.Run(permission.String(), func(t *testing.T) {
			w := newWorld(t)
			w.repo.Grant("bot", permission)
			w.repo.AddRuleset(githubtest.Ruleset{
				Branches:       "main",
				OtherRules:     []string{"code_scanning", "copilot_code_review", "invented_next_year"},
				RequiredChecks: []githubtest.RequiredCheck{{Name: "lint"}, {Name: "silent"}},
			})
			w.repo.AddRuleset(
				githubtest.Ruleset{Branches: "release/*", RequiredChecks: []githubtest.RequiredCheck{{Name: "other"}}},
			)
			w.repo.Protect("main",
				githubtest.Protection{RequiredChecks: []githubtest.RequiredCheck{{Name: "test"}, {Name: "silent"}}})
			sha := w.pushTopic()
			for name, conclusion := range map[string]string{"lint": "success", "test": "success", "optional": "failure"} {
				w.repo.AddCheckRun(sha, githubtest.CheckRun{Name: name, Conclusion: conclusion})
			}
			w.setStatus(w.alice, sha, "test", "failure")
			w.assertChecks(sha, true, "lint passed success", "silent pending expected", "test passed success",
				"test failed failure")
		})
	}
}

func TestACheckPinnedToAnAppIgnoresOthers(t *testing.T) {
	w := newWorld(t)
	w.repo.AddRuleset(githubtest.Ruleset{RequiredChecks: []githubtest.RequiredCheck{{Name: "scan", AppID: otherApp}}})
	w.repo.Protect("main",
		githubtest.Protection{RequiredChecks: []githubtest.RequiredCheck{{Name: "build", AppID: otherApp}}})
	sha := w.pushTopic()
	for _, name := range []string{"build", "scan"} {
		w.repo.AddCheckRun(sha, githubtest.CheckRun{Name: name, Conclusion: "success"})
		w.setStatus(w.alice, sha, name, "success")
	}
	w.assertChecks(sha, true, "build pending expected", "scan pending expected")

	w.repo.Grant("ci[bot]", githubtest.Write)
	w.setStatus(w.server.AddUser("ci[bot]"), sha, "build", "success")
	w.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "scan", Conclusion: "failure", AppID: otherApp})
	w.assertChecks(sha, true, "build passed success", "scan failed failure")
}

func TestMissingRulesMeanNoneButARateLimitDoesNot(t *testing.T) {
	w := newWorld(t)
	w.repo.Grant("bot", githubtest.Admin)
	sha := w.pushTopic()
	w.server.Inject(
		githubtest.Fault{Path: "/rules/branches/main", Status: http.StatusForbidden, Message: "Upgrade to GitHub Pro"},
	)
	w.assertChecks(sha, false)

	for _, path := range []string{"/rules/branches/main", "/protection"} {
		w.server.Inject(githubtest.Fault{
			Path:    path,
			Status:  http.StatusForbidden,
			Message: "You have exceeded a secondary rate limit.",
		})
		_, err := w.client.Checks(t.Context(), repoName, "main", sha)
		requireKind(t, fault.RateLimited, err)
	}
}

func TestABaseWithASlashHasItsRules(t *testing.T) {
	w := newWorld(t)
	sha := w.pushTopic()
	w.repo.AddRuleset(
		githubtest.Ruleset{Branches: "copilot/*", RequiredChecks: []githubtest.RequiredCheck{{Name: "a"}}},
	)
	w.repo.Protect(topic, githubtest.Protection{RequiredChecks: []githubtest.RequiredCheck{{Name: "b"}}})
	report, err := w.client.Checks(t.Context(), repoName, topic, sha)
	require.NoError(t, err)
	assert.Len(t, report.Checks, 2)
}

func TestExpectsChecks(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(w *world, sha string)
		want    bool
	}{
		"a workflow":          {func(w *world, _ string) { w.repo.AddWorkflow(".github/workflows/ci.yml", "active") }, true},
		"a disabled workflow": {func(w *world, _ string) { w.repo.AddWorkflow(".github/workflows/ci.yml", "disabled_manually") }, false},
		"Dependabot alone":    {func(w *world, _ string) { w.repo.AddWorkflow("dynamic/dependabot/dependabot-updates", "active") }, false},
		"a run":               {func(w *world, sha string) { w.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "ci"}) }, true},
		"a status":            {func(w *world, sha string) { w.setStatus(w.alice, sha, "ci", "success") }, true},
		"no Actions at all":   {func(w *world, _ string) { w.server.Inject(githubtest.Fault{Path: "/workflows", Status: 404}) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			sha := w.pushTopic()
			tc.arrange(w, sha)
			expected, err := w.client.ExpectsChecks(t.Context(), repoName, sha)
			require.NoError(t, err)
			assert.Equal(t, tc.want, expected)
		})
	}
}
