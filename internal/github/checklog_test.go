package github_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func (f *fixture) logOf(run githubtest.CheckRun) (string, error) {
	sha := f.pushTopic()
	run.Name = "test"
	run.Conclusion = "failure"
	f.repo.AddCheckRun(sha, run)
	return f.client.CheckLog(f.t.Context(), repoName, f.checks(sha).Checks[0])
}

func TestCheckLog(t *testing.T) {
	const cleanup = "Post job cleanup.\n"
	for name, tc := range map[string]struct {
		run  githubtest.CheckRun
		want string
	}{
		"a job's log as plain text": {
			githubtest.CheckRun{
				Log: githubtest.ActionsLog("make", "\x1b[31mFAIL\x1b[0m TestSum\r\n", errors.New("exit code 1")),
			},
			"Run make\nmake\nFAIL TestSum\n##[error]exit code 1",
		},
		"up to the last error of its own steps": {
			githubtest.CheckRun{Log: "##[error]a\nb\n##[error]c\nupload\n" + cleanup + "##[error]cache\n"},
			"##[error]a\nb\n##[error]c",
		},
		"an error in clean-up alone": {
			githubtest.CheckRun{Log: "a\n" + cleanup + "##[error]b\nc\n"}, "a\n" + cleanup + "##[error]b",
		},
		"no error line":  {githubtest.CheckRun{Log: "killed\n" + cleanup + "git version\n"}, "killed"},
		"an expired log": {githubtest.CheckRun{Summary: "2 tests failed"}, "2 tests failed"},
		"another app's output": {
			githubtest.CheckRun{
				AppID: otherApp, Title: "Lint", Summary: "1 problem", Text: "Details",
				Annotations: []githubtest.Annotation{{Path: "a.go", Line: 3, Message: "unused"}},
			},
			"Lint\n\n1 problem\n\na.go:3: failure: unused\n\nDetails",
		},
	} {
		t.Run(name, func(t *testing.T) {
			log, err := newFixture(t).logOf(tc.run)
			require.NoError(t, err)
			assert.Equal(t, tc.want, log)
		})
	}
}

func TestCheckLogKeepsTheEndOfAHugeFailure(t *testing.T) {
	f := newFixture(t)
	output := strings.Repeat("ok  some/package\n", 10_000) + strings.Repeat("é", 500_000) + "\nFAIL TestSum"
	for _, run := range []githubtest.CheckRun{
		{Log: githubtest.ActionsLog("make", output, errors.New("exit code 1"))},
		{AppID: otherApp, Summary: output, Text: output},
	} {
		log, err := f.logOf(run)
		require.NoError(t, err)
		assert.Less(t, len(log), 12_100)
		assert.Contains(t, log, "ok  some/package\n")
		assert.Contains(t, log, "\nFAIL TestSum")
		assert.Equal(t, strings.ToValidUTF8(log, "?"), log)
	}
}

func TestCheckLogOfAStatusIsItsDescription(t *testing.T) {
	f := newFixture(t)
	sha := f.pushTopic()
	f.setStatus(f.alice, sha, "jenkins", "failure")
	log, err := f.client.CheckLog(t.Context(), repoName, f.checks(sha).Checks[0])
	require.NoError(t, err)
	assert.Equal(t, "jenkins says failure", log)
}

func TestCheckLogFailuresAreClassified(t *testing.T) {
	for name, tc := range map[string]struct {
		failure githubtest.Fault
		want    fault.Kind
	}{
		"limited API":      {githubtest.Fault{Path: "/logs", Status: http.StatusTooManyRequests}, fault.RateLimited},
		"revoked token":    {githubtest.Fault{Path: "/logs", Status: http.StatusUnauthorized}, fault.Deterministic},
		"failing storage":  {githubtest.Fault{Path: "/log.txt", Status: 503}, fault.Transient},
		"dropped download": {githubtest.Fault{Path: "/log.txt", Drop: true, Times: githubtest.Always}, fault.Transient},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.server.Inject(tc.failure)
			_, err := f.logOf(githubtest.CheckRun{Log: "failed"})
			requireKind(t, tc.want, err)
			assert.NotContains(t, err.Error(), "sig=")
		})
	}
}
