package e2e

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// scaled is a benchmark's size times BENCH_SCALE, and at least 1.
func scaled(b *testing.B, size int) int {
	scale, err := strconv.ParseFloat(cmp.Or(os.Getenv("BENCH_SCALE"), "1"), 64)
	require.NoError(b, err)
	return max(int(float64(size)*scale), 1)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// percentile sorts the samples, and returns the given percentile in milliseconds.
func percentile(samples []time.Duration, percent int) float64 {
	slices.Sort(samples)
	return milliseconds(samples[(len(samples)-1)*percent/100])
}

// figures are measurements, by their units.
type figures = map[string]float64

// report publishes the figures. It suppresses ns/op, which would include the benchmark's setup.
func report(b *testing.B, results figures) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range results {
		b.ReportMetric(value, unit)
	}
	if b.Failed() {
		b.Log(results) // A benchmark that fails reports nothing.
	}
}

// cpuPercentDuring runs the activity, and returns the server's CPU use meanwhile as a percentage of one core.
func (w *world) cpuPercentDuring(activity func()) float64 {
	before := cpuOf(w.server.cmd.Process.Pid)
	began := time.Now()
	activity()
	return 100 * (cpuOf(w.server.cmd.Process.Pid) - before).Seconds() / time.Since(began).Seconds()
}

// serverMiB returns the memory (PSS) of the server process, without its sandboxes.
func (w *world) serverMiB() float64 {
	return numberAfter("Pss:", procFile(w.server.cmd.Process.Pid, "smaps_rollup")) / 1024
}
