package workspace

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const (
	commitHooksTimeout = 10 * time.Minute
	maxHookOutput      = 8000
	maxHookedMessage   = "64K"
)

var errHooksTooSlow = fmt.Errorf("the hooks did not end within %v", commitHooksTimeout)

// HasCommitHooks reports whether git commit would run a hook that can change or refuse the commit.
func (c *Clone) HasCommitHooks(ctx context.Context) (bool, error) {
	const script = `unset GIT_CONFIG_COUNT
		hooks=$(git rev-parse --git-path hooks) || exit 0
		for name in pre-commit prepare-commit-msg commit-msg; do
			test -f "$hooks/$name" -a -x "$hooks/$name" && echo "$name"
		done; :`
	found, err := c.sh.script(ctx, script)
	return len(found) > 0, err
}

// TrialCommit describes a commit that is made only so that the repository's hooks run. It is never published.
type TrialCommit struct {
	Message string
	// Parent is the commit to build on. Merged is the commit of the base that is being merged, if any.
	Parent, Merged string
	Env            []string
}

// HookVerdict is the result of a trial commit.
type HookVerdict struct {
	Refused bool
	// Message is the commit's message as the hooks left it. Output is the end of what they printed.
	Message, Output string
}

// TryCommit runs git commit with the last snapshot staged. The hooks may change files, so take a snapshot next.
func (c *Clone) TryCommit(ctx context.Context, trial TrialCommit) (verdict HookVerdict, _ error) {
	c.parent = trial.Parent
	if err := c.startOver(ctx, "HEAD"); err != nil {
		return verdict, err
	}
	if trial.Merged != "" {
		if err := c.Merging(ctx, trial.Merged); err != nil {
			return verdict, err
		}
	}
	// The message comes from a file, because hooks may read the standard input.
	const script = `cat >.git/handoff/message &&
		git commit -q --allow-empty --no-gpg-sign --cleanup=whitespace -F .git/handoff/message </dev/null`
	limited, cancel := context.WithTimeoutCause(ctx, commitHooksTimeout, errHooksTooSlow)
	defer cancel()
	output := sandbox.NewTail(maxHookOutput)
	exit, err := c.sh.box.Run(limited, sandbox.Command{
		Args: []string{"sh", "-c", script}, Stdin: []byte(trial.Message), Env: trial.Env,
		MergeStderr: true, MayLeaveProcesses: true,
	}, output)
	if err != nil && errors.Is(context.Cause(limited), errHooksTooSlow) {
		c.sh.box.StopProcesses()
		return HookVerdict{Refused: true, Output: output.String() + "\n" + errHooksTooSlow.Error()}, nil
	}
	if err != nil || exit.Code != 0 {
		return HookVerdict{Refused: true, Output: output.String()}, err
	}
	message, err := c.sh.script(ctx, `git cat-file commit HEAD | sed '1,/^$/d' | head -c `+maxHookedMessage)
	return HookVerdict{Message: string(message)}, err
}
