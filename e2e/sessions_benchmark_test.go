package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

const (
	usualSessions = 200
	modelLatency  = 2 * time.Second
	sessionsLimit = 70 * time.Second
)

// BenchmarkSessions submits 200 tasks of 10 turns to a server with default settings, and waits for their pull requests.
// BENCH_SCALE multiplies their number.
func BenchmarkSessions(b *testing.B) {
	count := scaled(b, usualSessions)
	adoptOrphans(b)
	data := b.TempDir()
	w := sourceFilesWorld(b, "HANDOFF_DATA_DIR="+data)
	server := w.server.cmd.Process.Pid

	var begun, answered atomic.Int64
	var peak footprint
	var atOnce int64
	cpu := cpuOf(server)
	began := time.Now()
	ids := make([]string, count)
	var submitting sync.WaitGroup
	for i := range count {
		steps := withModelLatency(typicalSteps(i))
		steps[0] = counting(&begun, steps[0])
		steps[len(steps)-1] = counting(&answered, steps[len(steps)-1])
		submitting.Go(func() { ids[i] = w.submit(fmt.Sprintf("Task %d.", i), steps...) })
	}
	submitting.Wait()
	require.False(b, b.Failed())
	for lastMeasured := time.Now(); answered.Load() < int64(count); time.Sleep(100 * time.Millisecond) {
		require.Less(b, time.Since(began), time.Duration(count/usualSessions+1)*3*waitTimeout, "%d of %d have answered",
			answered.Load(), count)
		// Measuring memory takes CPU from the sessions, so do it seldom, and only while the most sessions are running.
		running := begun.Load() - answered.Load()
		if running >= atOnce && time.Since(lastMeasured) > 2*modelLatency {
			if now := footprintOf(server); running > atOnce || now.pssMiB > peak.pssMiB {
				peak = now
				atOnce = running
			}
			lastMeasured = time.Now()
		}
	}
	for _, id := range ids {
		require.NotNil(b, w.waitIdle(id, "in_review").PullRequest)
	}
	took := time.Since(began)
	cpu = cpuOf(server) - cpu
	for i, id := range ids {
		w.requireTypicalWork(i, id)
	}
	require.NoError(b, w.server.signal(syscall.SIGTERM))
	database, err := os.Stat(filepath.Join(data, "handoff.db"))
	require.NoError(b, err)

	results := figures{
		"s":                   took.Seconds(),
		"at-once":             float64(atOnce),
		"cpu-s/session":       cpu.Seconds() / float64(count),
		"MiB/session":         peak.pssMiB / float64(atOnce),
		"processes/session":   float64(peak.processes) / float64(atOnce),
		"descriptors/session": float64(peak.descriptors) / float64(atOnce),
		"stored-kB/session":   float64(database.Size()) / 1000 / float64(count),
	}
	if count <= usualSessions {
		assert.EqualValues(b, count, atOnce)
		assert.Less(b, took, sessionsLimit)
	}
	report(b, results)
}

// sourceFilesWorld starts a server whose repository has 50 source files.
func sourceFilesWorld(b *testing.B, env ...string) *world {
	w := newWorld(b, githubtest.RepoConfig{}).with(env...)
	files := map[string]string{}
	for i := range 50 {
		function := fmt.Sprintf("\nfunc scale(v int) int {\n\treturn v * %d\n}\n", i)
		files[sourcePath(i)] = "package shop\n\nconst State = \"pending\"\n" + strings.Repeat(function, 20)
	}
	w.push("main", files)
	return w.serve().enable(nil)
}

func sourcePath(n int) string { return fmt.Sprintf("pkg%d/file%d.go", n%50/10, n%50) }

// typicalSteps scripts a typical task of ten turns: a search, two reads, three edits, three commands (one of which
// writes a file), and the answer.
func typicalSteps(n int) []Step {
	first := sourcePath(n)
	second := sourcePath(n + 1)
	state := fmt.Sprintf("done-%d", n)
	edit := func(path, from, to string) Step {
		return Call("edit", Args{"path": path, "old_str": from, "new_str": to})
	}
	return []Step{
		Call("grep", Args{"pattern": "const State"}),
		Call("view", Args{"path": first}),
		edit(first, "pending", "draft-"+state),
		Bash("git status --short"),
		Call("view", Args{"path": second}),
		edit(second, "pending", state),
		Bash("grep -rl " + state + " pkg* | sort > CHANGED.txt"),
		edit(first, "draft-", ""),
		Bash("git diff --stat && wc -l CHANGED.txt"),
		Say("Finish the task\n\nBoth files are done."),
	}
}

// requireTypicalWork requires that every turn of typicalSteps(n) ran once, and that its work was pushed.
func (w *world) requireTypicalWork(n int, id string) {
	var t apiTask
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &t)
	require.Len(w.t, w.model.Requests(fmt.Sprintf("Task %d.", n)), 10)
	require.Contains(w.t, w.file(t.HeadRef, sourcePath(n)), fmt.Sprintf(`"done-%d"`, n))
	require.ElementsMatch(w.t, []string{sourcePath(n), sourcePath(n + 1)},
		strings.Fields(w.file(t.HeadRef, "CHANGED.txt")))
}

func withModelLatency(steps []Step) []Step {
	for i, step := range steps {
		steps[i] = Delay(modelLatency, step)
	}
	return steps
}

// counting wraps a step so that it increments the counter when the model is asked for it.
func counting(asked *atomic.Int64, step Step) Step {
	return Func(func(Request) Step {
		asked.Add(1)
		return step
	})
}
