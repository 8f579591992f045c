package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// The cache of GitHub's answers takes about a thousand tasks to reach its limit.
const soakWarmUp, soakTasks, soakRound = 1100, 400, 20

// BenchmarkSoak looks for leaks. It runs typical tasks, 20 at a time, with a model that answers at once. It compares
// the server's resource use after the warm-up and at the end, and measures idle CPU before and after. BENCH_SCALE
// multiplies the number of tasks after the warm-up.
func BenchmarkSoak(b *testing.B) {
	w := sourceFilesWorld(b)
	idle := func() float64 { return w.cpuPercentDuring(func() { time.Sleep(20 * time.Second) }) }
	results := figures{"idle-cpu-%": idle()}
	rounds := soakWarmUp/soakRound + max(scaled(b, soakTasks)/soakRound, 1)
	var early map[string]float64
	for round := range rounds {
		var ids []string
		for i := range soakRound {
			n := round*soakRound + i
			ids = append(ids, w.submit(fmt.Sprintf("Task %d.", n), typicalSteps(n)...))
		}
		for _, id := range ids {
			w.waitIdle(id, "in_review")
			w.act(id, "close", nil)
		}
		if round == soakWarmUp/soakRound-1 {
			early = w.resourceUse()
		}
	}
	// The margins allow for short-lived resources, such as idle connections. A leak in one task of ten exceeds them.
	margins := map[string]float64{"heap-MiB": 4, "goroutines": 30, "descriptors": 30, "processes": 2}
	for name, late := range w.resourceUse() {
		results["early-"+name] = early[name]
		results["late-"+name] = late
		assert.LessOrEqual(b, late, early[name]+margins[name], name)
	}
	time.Sleep(30 * time.Second) // The next poll of GitHub still reads the last pull requests.
	results["late-idle-cpu-%"] = idle()
	assert.Less(b, max(results["idle-cpu-%"], results["late-idle-cpu-%"]), 2.0, "idle CPU")
	report(b, results)
}

// resourceUse samples the server for ten seconds, while the last tasks' work ends, and returns the minimum of each
// measure.
func (w *world) resourceUse() map[string]float64 {
	least := map[string]float64{}
	for range 10 {
		time.Sleep(time.Second)
		_, metrics := w.call(http.MethodGet, "/metrics", nil)
		tree := footprintOf(w.server.cmd.Process.Pid)
		// The garbage collector's goal is twice the live heap.
		liveHeap := numberAfter("\ngo_memstats_next_gc_bytes ", string(metrics)) / 2
		sample := map[string]float64{
			"heap-MiB":    liveHeap / (1 << 20),
			"goroutines":  numberAfter("\ngo_goroutines ", string(metrics)),
			"descriptors": float64(tree.descriptors),
			"processes":   float64(tree.processes),
		}
		for name, now := range sample {
			assert.Positive(w.t, now, name)
			if before, seen := least[name]; !seen || now < before {
				least[name] = now
			}
		}
	}
	return least
}
