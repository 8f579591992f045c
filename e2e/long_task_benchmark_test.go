package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

// BenchmarkLongTask runs 1,000 turns that each write a file, then times opening and resuming the task.
func BenchmarkLongTask(b *testing.B) {
	data := b.TempDir()
	w := newWorld(b, githubtest.RepoConfig{}).with("HANDOFF_DATA_DIR=" + data).serve().enable(nil)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"max_turns": 2000}, nil)
	var steps []Step
	for i := range 1000 {
		// Reporting few tokens prevents compaction, so a resumed request holds every turn.
		steps = append(steps, Weigh(1000, Bash(fmt.Sprintf("seq %d %d | tee file%d.txt", i, i+50, i%100))))
	}
	asked := make(chan struct{}, 1)
	id := w.submit("Go far", append(steps, Func(func(Request) Step {
		asked <- struct{}{}
		return NewHold().Then(Say("Done."))
	}))...)
	timed := func(name string, do func()) {
		began := time.Now()
		do()
		b.ReportMetric(float64(time.Since(began).Milliseconds()), name+"-ms")
	}
	peak := func(name string) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.server.cmd.Process.Pid))
		require.NoError(b, err)
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		var kibibytes float64
		_, err = fmt.Sscan(line, &kibibytes)
		require.NoError(b, err)
		b.ReportMetric(kibibytes/1024, name+"-MiB")
	}
	timed("run", func() { <-asked })
	peak("run")
	timed("api", func() { w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, nil) })
	timed("events", func() { w.log(id) })
	admin := w.adminBrowser()
	timed("page", func() { require.Contains(b, admin.get("/tasks/"+id), "Go far") })
	for _, name := range []string{"resume", "resume-elsewhere"} {
		require.NoError(b, w.server.signal(syscall.SIGTERM))
		if name == "resume-elsewhere" {
			require.NoError(b, os.RemoveAll(filepath.Join(data, "mirrors")))
		}
		timed(name, func() { w.serve(); <-asked })
		peak(name)
	}
}
