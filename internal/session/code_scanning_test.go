package session

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

func TestAScannerThatDidNotRunKeepsOnlyItsOwnFindingsOpen(t *testing.T) {
	checks := &checker{headRuns: []checkRun{
		{Result: task.CheckResult{Command: "gosec"}, Payload: []byte(`{"path": "go.sarif"}`)},
	}}
	checks.task.Rules.Checks = []task.Check{
		{Name: "Go", Run: "gosec", SARIF: "go.sarif"},
		{Name: "Workflows", Run: "zizmor", SARIF: "workflows.sarif"},
	}
	report, err := codeScanner{checks: checks, mask: func(text string) string { return text }}.report(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "The check “Workflows” did not run.", report.NotChecked)
	assert.True(t, report.Clears(task.Finding{Part: "Go"}))
	assert.False(t, report.Clears(task.Finding{Part: "Workflows"}))
}
