package environment

import (
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// CheckCommand returns the command that runs a check. As in GitHub Actions, any failing command of a script or a
// pipeline fails it.
func CheckCommand(check task.Check, env []string) sandbox.Command {
	return sandbox.Command{
		Args:              []string{"bash", "-e", "-o", "pipefail", "-c", "--", check.Run},
		Env:               env,
		MergeStderr:       true,
		MayLeaveProcesses: true,
	}
}
