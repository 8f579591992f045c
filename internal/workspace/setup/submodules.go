package setup

import (
	"context"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// fetchEmptySubmodules reads github.com over https, as actions/checkout does, because SSH cannot leave the sandbox.
const fetchEmptySubmodules = `git ls-files -z --stage | sed -zn 's/^160000 [^\t]*\t//p' | xargs -0 -r -n 1 sh -c '
	test -e "$1/.git" || GIT_TERMINAL_PROMPT=0 git -c url.https://github.com/.insteadOf=git@github.com: \
		--literal-pathspecs submodule update --init $RECURSIVE -- "$1" ||
		echo "Notice: the submodule $1 could not be fetched, and stays empty."' sh`

// fetchSubmodules obeys the submodules input of actions/checkout for those that Handoff has not checked out itself.
// It runs in the sandbox, so the firewall applies and no credential is used.
func (r *runner) fetchSubmodules(ctx context.Context, caller *frame, input string, log *stepLog) error {
	flag, isWanted := map[string]string{"true": "", "recursive": "--recursive"}[strings.ToLower(input)]
	if !isWanted {
		return nil
	}
	step := repoconfig.SetupStep{Shell: "sh", Run: "export RECURSIVE=" + flag + "\n" + fetchEmptySubmodules}
	return r.runScript(ctx, caller, step, log, map[string]string{})
}
