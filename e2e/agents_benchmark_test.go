package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

const agentAnswer = "All ten files are done."

// BenchmarkAgents has `handoff run` and its peers take the same 40 steps, and fails if Handoff's lead over the best
// peer is below its target. docs/performance.md has the method.
func BenchmarkAgents(b *testing.B) {
	dropFromPageCache(b, binary)
	for _, size := range []struct {
		name  string
		files int
		leads figures
	}{
		{"small", 50, figures{"start-ms": 8, "task-ms": 5, "MiB": 2.5}},
		{"large", 20_000, figures{"start-ms": 8, "task-ms": 2, "MiB": 2.5}},
	} {
		b.Run(size.name, func(b *testing.B) {
			repo := newNumberedRepo(b, size.files)
			harnesses := []harness{handoffRun, claudeCLI, codexCLI, copilotCLI}
			homes := map[string]string{}
			for _, h := range harnesses {
				homes[h.name] = b.TempDir()
				repo.run(b, h, homes[h.name]) // The first run fills the home directory.
			}
			runs := map[string][]figures{}
			for b.Loop() {
				for _, h := range harnesses {
					runs[h.name] = append(runs[h.name], repo.run(b, h, homes[h.name]))
				}
			}
			results := figures{}
			for _, unit := range []string{"start-ms", "task-ms", "MiB", "first-kB"} {
				for _, h := range harnesses {
					results[h.name+"-"+unit] = medianOf(runs[h.name], unit)
				}
				best := math.Inf(1)
				for _, peer := range harnesses[1:] {
					best = min(best, results[peer.name+"-"+unit])
				}
				results["lead-"+unit] = best / results["handoff-"+unit]
				assert.GreaterOrEqual(b, results["lead-"+unit], size.leads[unit], "the lead in %s", unit)
			}
			report(b, results)
		})
	}
}

// dropFromPageCache makes a program that was just written load as an installed one does. Linux would otherwise map it
// in huge pages, and count about 12 MiB that it never reads as resident.
func dropFromPageCache(b *testing.B, path string) {
	file, err := os.Open(path)
	require.NoError(b, err)
	defer file.Close()
	require.NoError(b, file.Sync())
	require.NoError(b, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

func medianOf(runs []figures, unit string) float64 {
	var values []float64
	for _, run := range runs {
		values = append(values, run[unit])
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// numberedRepo is a clone whose Go files differ only in their numbers.
type numberedRepo struct {
	dir   string
	files int
}

func numberedPath(n int) string { return fmt.Sprintf("pkg%03d/file%05d.go", n/100, n) }

func stateLine(n int, state string) string { return fmt.Sprintf("const State%d = %q", n, state) }

func newNumberedRepo(b *testing.B, count int) numberedRepo {
	files := map[string]string{}
	for n := range count {
		var text strings.Builder
		fmt.Fprintf(&text, "package pkg%03d\n\n// marker%d_here\n%s\n", n/100, n, stateLine(n, "pending"))
		for factor := range 20 {
			fmt.Fprintf(&text, "\nfunc Times%dx%d(value int) int {\n\treturn value * %[2]d\n}\n", n, factor)
		}
		files[numberedPath(n)] = text.String()
	}
	dir := b.TempDir()
	require.NoError(b, exec.Command("git", "init", "-q", "-b", "main", dir).Run())
	commitTo(b, dir, "", files)
	return numberedRepo{dir, count}
}

// edited returns the numbers of the ten files that the task works on.
func (r numberedRepo) edited() (numbers []int) {
	for n := 0; n < r.files; n += r.files / 10 {
		numbers = append(numbers, n)
	}
	return numbers
}

// script returns the task's steps, and for each the text that its result must hold.
func (r numberedRepo) script(h harness) (steps []Step, expected []string) {
	for _, n := range r.edited() {
		path := filepath.Join(r.dir, numberedPath(n))
		steps = append(steps,
			h.shell(fmt.Sprintf(`true && printf 'ran-%%s\n' %d`, n)),
			h.read(path),
			h.edit(path, stateLine(n, "pending"), stateLine(n, "edited")),
			h.search(fmt.Sprintf("marker%d_[a-z]+", n)))
		expected = append(expected,
			fmt.Sprint("ran-", n), fmt.Sprintf("func Times%dx19(", n), "", fmt.Sprintf("marker%d_here", n))
	}
	return append(steps, Say(agentAnswer)), expected
}

// run has a harness do the task on clean files, and requires that every step had its effect.
func (r numberedRepo) run(b *testing.B, h harness, home string) figures {
	machine{dir: r.dir}.run(b, "git reset -q --hard && git clean -qfdx")
	model, err := Start(Options{})
	require.NoError(b, err)
	defer model.Close()
	steps, expected := r.script(h)
	asked := make(chan time.Time, 1)
	first := steps[0]
	steps[0] = Func(func(Request) Step {
		asked <- time.Now()
		return first
	})
	model.Script("", steps...)

	var output strings.Builder
	cmd := h.command(b, r.dir, home, model.URL, "Carry out the maintenance.")
	cmd.Stdout = &output
	cmd.Stderr = &output
	started := time.Now()
	peakMiB, err := runSamplingMemory(cmd)
	took := time.Since(started)
	require.NoError(b, err, "%s: %s", h.name, &output)
	require.Contains(b, output.String(), agentAnswer, h.name)

	turns := slices.DeleteFunc(model.Requests(""), func(r Request) bool { return len(r.Tools) == 0 })
	require.Len(b, turns, len(steps), h.name)
	for i, text := range expected {
		require.Contains(b, turns[i+1].LastToolResult(), text, "%s, step %d", h.name, i)
	}
	for _, turn := range turns {
		took -= turn.Checking // That is the stand-in's time, not the harness's.
	}
	for _, n := range r.edited() {
		content, err := os.ReadFile(filepath.Join(r.dir, numberedPath(n)))
		require.NoError(b, err)
		require.Contains(b, string(content), stateLine(n, "edited"), h.name)
	}
	return figures{
		"start-ms": milliseconds((<-asked).Sub(started)),
		"task-ms":  milliseconds(took),
		"MiB":      peakMiB,
		"first-kB": float64(len(turns[0].Body)) / 1000,
	}
}

// runSamplingMemory runs a command, and returns the peak of its process tree's summed resident memory.
func runSamplingMemory(cmd *exec.Cmd) (peakMiB float64, _ error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	ticks := time.Tick(10 * time.Millisecond)
	var earlier []int
	for {
		select {
		case err := <-ended:
			return peakMiB, err
		case <-ticks:
		}
		pids := withDescendants(cmd.Process.Pid)
		var kibibytes float64
		for _, pid := range pids {
			// A child counts from its second sample, because it shows its parent's memory until it runs its program.
			if slices.Contains(earlier, pid) {
				kibibytes += numberAfter("VmRSS:", procFile(pid, "status"))
			}
		}
		peakMiB = max(peakMiB, kibibytes/1024)
		earlier = pids
	}
}
