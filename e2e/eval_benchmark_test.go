package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
)

// BenchmarkMining compares finding 50 cases with the 200 runs of the checks that it needs, spread over the slots.
func BenchmarkMining(b *testing.B) {
	const cases, runsPerCase, slots, checkTime = 50, 4, 8, 2 * time.Second
	w := newWorld(b, githubtest.RepoConfig{}).with(fmt.Sprint("HANDOFF_CONCURRENCY=", slots)).serve()
	w.enable(
		[]object{{"name": "tests", "run": fmt.Sprint("sleep ", checkTime.Seconds(), " && sh tests/answer_test.sh")}},
	)
	w.commitToMain("Set up", map[string]string{setupFile: setupSteps("run: sleep 1")})
	for i := range cases {
		w.commitToMain(fmt.Sprint("Answer ", i), map[string]string{
			"answer.sh":            fmt.Sprintln("echo", i),
			"tests/answer_test.sh": fmt.Sprintln(`test "$(sh answer.sh)" =`, i),
		})
	}
	mine := func() time.Duration {
		began := time.Now()
		var run apiEval
		w.must(http.MethodPost, evalsPath, object{"last": cases}, &run)
		require.Equal(b, cases, w.waitEval(run.ID, "ready").Cases)
		return time.Since(began)
	}
	const rounds = (cases + slots - 1) / slots
	b.ReportMetric(mine().Seconds(), "mining-s")
	b.ReportMetric((rounds * runsPerCase * checkTime).Seconds(), "checks-alone-s")
	b.ReportMetric(mine().Seconds(), "again-s")
}
