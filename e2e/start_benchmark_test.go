package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

const editedFile = "src/0/0/edited.txt"

// BenchmarkStart times submission to the first model request, beside a shallow clone, the same setup and Copilot CLI's
// start.
func BenchmarkStart(b *testing.B) {
	const gigabyte = `mkdir deps && cd deps && head -c 1G /dev/zero | split -b 32K -a 4`
	for _, size := range []struct {
		name  string
		files int
		setup string
		image bool
	}{
		{name: "20k", files: 20_000, setup: "sleep 5"},
		{name: "200k", files: 200_000, setup: "sleep 5"},
		{name: "200k-image", files: 200_000, setup: "sleep 5", image: true},
		{name: "20k+1GB", files: 20_000, setup: "sleep 5 && " + gigabyte},
	} {
		b.Run(size.name, func(b *testing.B) {
			w := newWorld(b, githubtest.RepoConfig{})
			if size.image {
				w.withDebian()
			}
			w.serve()
			origin := filepath.Join(b.TempDir(), "origin.git")
			files := map[string]string{setupFile: setupSteps("run: " + size.setup), ".gitignore": "deps\n"}
			files[editedFile] = "first\n"
			for i := range size.files {
				files[fmt.Sprintf("src/%d/%d/file%d.txt", i/2000, i/50, i)] = fmt.Sprintf("%0500d\n", i)
			}
			require.NoError(b, exec.Command("git", "init", "-q", "--bare", "-b", "main", origin).Run())
			commitTo(b, origin, "", files)
			commitTo(b, origin, "topic", map[string]string{"src/0/0/file0.txt": "changed\n"})
			w.must(http.MethodPost, "/api/repos", object{"name": "bench/large", "git_url": origin}, nil)

			samples := map[string][]time.Duration{}
			samples["cold"] = append(samples["cold"], w.timeTask("Cold.", "main")["start"])
			for i := 0; b.Loop(); i++ {
				for name, took := range w.timeTask(fmt.Sprintf("Warm %d.", i), "main") {
					samples[name] = append(samples[name], took)
				}
				samples["other-commit"] = append(samples["other-commit"],
					w.timeTask(fmt.Sprintf("Other %d.", i), "topic")["start"])
				samples["peer"] = append(
					samples["peer"],
					w.timePeerStart(b, fmt.Sprintf("Peer %d.", i), origin, size.setup),
				)
			}
			medians := reportMedians(b, samples)
			b.ReportMetric(medians["peer"]/medians["start"], "times-faster")
		})
	}
}

// reportMedians also returns them, in milliseconds.
func reportMedians(b *testing.B, samples map[string][]time.Duration) map[string]float64 {
	medians := map[string]float64{}
	for name, times := range samples {
		slices.Sort(times)
		medians[name] = float64(times[len(times)/2]) / float64(time.Millisecond)
		b.ReportMetric(medians[name], name+"-ms")
	}
	return medians
}

// commitTo commits the files. If branch is empty, that is main's first commit. Otherwise it starts the branch on main.
func commitTo(b testing.TB, dir, branch string, files map[string]string) {
	const metadata = "committer A <a@example.com> 0 +0000\ndata 0\n"
	header := "commit refs/heads/main\n" + metadata
	if branch != "" {
		header = "commit refs/heads/" + branch + "\n" + metadata + "from refs/heads/main^0\n"
	}
	stream := bytes.NewBufferString(header)
	for name, content := range files {
		fmt.Fprintf(stream, "M 644 inline %s\ndata %d\n%s\n", name, len(content), content)
	}
	cmd := exec.Command("git", "-C", dir, "fast-import", "--quiet")
	cmd.Stdin = stream
	require.NoError(b, cmd.Run())
}

// timeTask runs a task, and returns the time to its first model request, and the times to finish and store a turn that
// reads and two turns that edit.
func (w *world) timeTask(prompt, base string) map[string]time.Duration {
	hold := NewHold()
	edit := func(from, to string) Step {
		return Delay(100*time.Millisecond, Call("edit", Args{"path": editedFile, "old_str": from, "new_str": to}))
	}
	read := Call("view", Args{"path": editedFile})
	w.model.Script(prompt, hold.Then(read), read, edit("first", "second"), edit("second", prompt), Say("Done."))
	submitted := time.Now()
	id := w.submitTo("bench/large", object{"prompt": prompt, "base_ref": base})
	w.waitReached(hold)
	took := map[string]time.Duration{"start": time.Since(submitted)}
	hold.Release()
	w.waitIdle(id, "in_review")

	var log struct{ Events []event.Event }
	w.must(http.MethodGet, "/api/agents/tasks/"+id+"/events", nil, &log)
	at := func(kind string, n int) time.Time {
		ofKind := slices.DeleteFunc(slices.Clone(log.Events), func(e event.Event) bool { return e.Type != kind })
		return ofKind[n].Timestamp
	}
	took["read"] = at("tool.execution_complete", 1).Sub(at("assistant.message", 1))
	took["first-edit"] = at("task.files_changed", 0).Sub(at("tool.execution_start", 2))
	took["edit"] = at("task.files_changed", 1).Sub(at("tool.execution_start", 3))
	return took
}

// timePeerStart returns the time that a shallow clone, the setup and Copilot CLI take to reach the first model request.
func (w *world) timePeerStart(b *testing.B, prompt, origin, setup string) time.Duration {
	hold := NewHold()
	w.model.Script(prompt, hold.Then(Say("Done.")))
	work := filepath.Join(b.TempDir(), "work")
	agent := copilotCLI.command(b, work, filepath.Dir(origin), w.model.URL, prompt)
	started := time.Now()
	machine{}.run(b, `git clone -q --depth 1 "file://$1" "$2" && cd "$2" && `+setup, origin, work)
	require.NoError(b, agent.Start())
	w.waitReached(hold)
	took := time.Since(started)
	hold.Release()
	require.NoError(b, agent.Wait())
	require.NoError(b, os.RemoveAll(work))
	return took
}
