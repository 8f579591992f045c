package setup

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/repoconfig"
)

// Expander returns the function that replaces the expressions in a plan's services. It uses no sandbox.
func Expander(plan *repoconfig.Setup, cfg Config) func(string) (string, error) {
	scope := (&runner{Config: cfg}).scope(context.Background(), &frame{})
	scope.HashFiles = func([]string) (string, error) { return "", errors.New("hashFiles works only in steps") }
	// An error in the workflow's env is reported when the steps run.
	scope.Contexts["env"], _ = expandAll(scope, plan.Env)
	return scope.Expand
}
