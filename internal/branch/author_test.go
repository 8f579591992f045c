package branch_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func TestTheFirstCommitIsMadeInAnOutageAfterARestart(t *testing.T) {
	for _, c := range []struct {
		name             string
		asApp, hasBegun  bool
		wantEmailPattern string
	}{
		{"machine user", false, true, `^\d+\+bot@`},
		{"App", true, true, `^\d+\+handoff\[bot\]@`},
		{"App that has started no task", true, false, `^handoff\[bot\]@`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
			if c.asApp {
				f.UseApp()
			}
			b := f.Branch()
			if c.hasBegun {
				_, err := b.Start(ctx, f.Task(), []task.Pin{{Ref: "main"}})
				require.NoError(t, err)
			}
			f.Turn(map[string]string{"a.txt": "b\n"})

			end := f.Server.StartOutage()
			f.Branches.Settings = &settings.Settings{Store: f.Store, Env: f.Settings.Env}
			b = f.Branch()
			commit, _, err := b.Commit(ctx, f.Task(), "During")
			require.NoError(t, err)
			end()
			committed := f.Task()
			committed.HeadSHA = commit
			require.NoError(t, b.Push(ctx, committed))
			clone := gittest.New(t, map[string]string{"a.txt": "a\n"})
			remote := strings.Replace(f.Remote.URL, "://", "://x-access-token:"+f.Bot.Token+"@", 1)
			clone.Git("fetch", "--quiet", remote+".git", branchtest.HeadRef)
			assert.Regexp(t, c.wantEmailPattern, clone.Git("log", "-1", "--format=%ae", "FETCH_HEAD"))
		})
	}
}
