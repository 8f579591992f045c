package github_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github/githubtest"
)

func (f *fixture) runJob(sha, path, event, job, conclusion string) {
	plan := githubtest.Workflow{Path: ".github/workflows/" + path, Event: event, Jobs: []string{job}}
	f.repo.StartWorkflow(sha, plan).Finish(job, conclusion, "")
}

func TestOnlyALaterRunOfTheSameWorkflowAndEventSupersedesAFailure(t *testing.T) {
	f := newFixture(t)
	sha := f.pushTopic()
	f.runJob(sha, "title.yml", "pull_request", "mended", "failure")
	f.runJob(sha, "title.yml", "pull_request", "mended", "success")
	f.runJob(sha, "ci.yml", "pull_request", "events", "failure")
	f.runJob(sha, "ci.yml", "push", "events", "success")
	f.runJob(sha, "a.yml", "push", "namesake", "failure")
	f.runJob(sha, "b.yml", "push", "namesake", "success")
	f.runJob(sha, "label.yml", "pull_request", "skipped", "failure")
	f.runJob(sha, "label.yml", "pull_request", "skipped", "skipped")
	f.assertChecks(sha, false, "events passed success", "events failed failure", "mended passed success",
		"namesake passed success", "namesake failed failure", "skipped passed skipped", "skipped failed failure")
}

func TestChecksThatWaitForAPerson(t *testing.T) {
	f := newFixture(t)
	sha := f.pushTopic()
	f.repo.StartWorkflow(sha, githubtest.Workflow{Conclusion: "action_required"})
	for _, run := range []githubtest.CheckRun{
		{Name: "CLAAssistant", Conclusion: "failure"},
		{Name: "DCO", Conclusion: "action_required", AppID: otherApp},
		{Name: "WIP", Title: "Draft pull request", AppID: otherApp},
		{Name: "clang", Conclusion: "failure"},
		{Name: "deploy", Waiting: true},
		{Name: "snapshots", Conclusion: "failure", Title: "2 approval tests failed", AppID: otherApp},
	} {
		f.repo.AddCheckRun(sha, run)
	}
	f.setStatus(f.alice, sha, "license/cla", "pending")
	f.assertChecks(sha, false, "CLAAssistant waiting failure", "DCO waiting action_required",
		"WIP waiting in_progress", "ci waiting action_required", "clang failed failure", "deploy waiting waiting",
		"license/cla waiting pending", "snapshots failed failure")
}

func TestRequiredWorkflowsAndScannersCountBesideRequiredChecks(t *testing.T) {
	f := newFixture(t)
	sha := f.pushTopic()
	f.repo.AddRuleset(githubtest.Ruleset{
		RequiredChecks:    []githubtest.RequiredCheck{{Name: "test"}},
		RequiredWorkflows: []string{".github/workflows/audit.yml"},
		RequiredScanners:  []string{"CodeQL"},
	})
	f.runJob(sha, "ci.yml", "push", "test", "success")
	f.runJob(sha, "docs.yml", "push", "optional", "failure")
	f.assertChecks(sha, true,
		".github/workflows/audit.yml pending expected", "CodeQL pending expected", "test passed success")

	f.runJob(sha, "audit.yml", "pull_request", "audit", "failure")
	f.repo.AddCheckRun(sha,
		githubtest.CheckRun{Name: "CodeQL", Conclusion: "success", AppID: githubtest.CodeScanningApp})
	f.assertChecks(sha, true, "CodeQL passed success", "audit failed failure", "test passed success")
	assert.Len(t, f.checks(sha).Optional, 1)
}
