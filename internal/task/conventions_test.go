package task_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/task"
)

func TestAnEscalationNamesTheSettingThatWouldCureIt(t *testing.T) {
	for check, want := range map[task.CheckResult]string{
		{Name: "DCO"}: "sign_off",
		{Name: "commits", Output: "abc lacks a Signed-off-by line"}: "sign_off",
		{Name: "branch-name"}: "branch_prefix",
		{Name: "policy", Output: "The branch must start with feature/"}: "branch_prefix",
		{Name: "test", Output: "hardcoded: want 3, got 4"}:              "",
	} {
		check.Source = task.OnGitHub
		failing := []task.CheckResult{check}
		s := submitted(t).delivered("c1").checked(green, failing).delivered("c2").checked(green, failing)
		for _, setting := range []string{"sign_off", "branch_prefix"} {
			assert.Equal(t, setting == want, strings.Contains(s.Escalation.NextStep, setting), "%v", check)
		}
	}
}

func TestATaskKeepsThePrefixOfItsBranch(t *testing.T) {
	s := submitted(t).then(task.Started{Rules: task.Rules{BranchPrefix: "agent/", SignOff: true}})
	assert.Equal(t, "copilot/", s.Rules.Prefix())
	assert.True(t, s.Rules.SignOff)
}
