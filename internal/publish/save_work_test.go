package publish

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/lfs"
)

func TestAStopPushesNoRefusedWorkAndSaysWhy(t *testing.T) {
	f := newFixture(t)
	first := f.attempt(map[string]string{"a.txt": "b\n"})
	f.Revise()
	f.Turn(map[string]string{"a.txt": "TODO\n"})
	refusal := task.Concern{Problem: "A hook refused it.", Blocks: true, Rejects: true}
	f.Apply(task.ConcernsRaised{Concerns: []task.Concern{refusal}}, task.SettledChanged{Settled: true},
		task.StopRequested{})
	f.publish()
	f.Apply(task.TurnKept{})
	f.publish()

	assert.Equal(t, first, f.Task().PushedSHA)
	assert.True(t, f.Task().Uncommitted)
	var log string
	require.NoError(t, f.Store.EachEvent(t.Context(), branchtest.TaskID, func(e event.Event) { log += string(e.Data) },
		event.New(event.SessionInfo{}).Type))
	assert.Equal(t, 1, strings.Count(log, "not committed or pushed. A hook refused it."))
}

func TestUnfinishedWorkIsFlaggedLikeAnyOther(t *testing.T) {
	f := newFixture(t)
	files := map[string]string{"node_modules/x.js": "x\n"}
	text := lfs.Pointer{OID: strings.Repeat("a", 64), Size: 5}.Text()
	_, cut, _ := strings.Cut(text, "\n")
	for path, content := range map[string]string{"a.bin": text + "more", "cut.bin": cut, "fine.bin": "new"} {
		p := lfs.Pointer{OID: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Size: int64(len(content))}
		err := f.Store.SaveLargeFile(t.Context(), branchtest.TaskID, store.LargeFile(p), strings.NewReader(content))
		require.NoError(t, err)
		files[path] = p.Text()
	}
	f.Turn(files)
	f.Apply(task.StopRequested{})
	f.publish()

	require.Len(t, f.Task().Flags, 2)
	assert.Contains(t, f.Task().Flags[0].Detail, "left behind: node_modules.")
	assert.Contains(t, f.Task().Flags[1].Detail, "real content: a.bin, cut.bin.")
}
