package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

const (
	watchingPeople = 1000
	watchedTurns   = 10
)

// BenchmarkWatchers has 1,000 people who signed in with GitHub follow running tasks, half on the page and half by API.
// BENCH_SCALE multiplies their number.
func BenchmarkWatchers(b *testing.B) {
	for _, tasks := range []int{50, 1} {
		b.Run(fmt.Sprint("tasks=", tasks), func(b *testing.B) { watchTasks(b, tasks) })
	}
}

func watchTasks(b *testing.B, tasks int) {
	adoptOrphans(b)
	w := newWorld(b, githubtest.RepoConfig{})
	files := map[string]string{}
	for turn := range watchedTurns {
		files[sourcePath(turn)] = strings.Repeat(fmt.Sprintf("const Price = %d\n", turn), 50)
	}
	w.push("main", files)
	paced, err := Start(Options{Pace: 30 * time.Millisecond})
	require.NoError(b, err)
	b.Cleanup(paced.Close)
	w.model = paced
	// All of the people sign in from one address.
	w.with("HANDOFF_MODEL_BASE_URL="+paced.URL, "HANDOFF_ANONYMOUS_RATE_LIMIT=0",
		fmt.Sprint("HANDOFF_CONCURRENCY=", tasks)).serve()
	w.adminBrowser().createApp()
	w.enable(nil)

	start := NewHold()
	ids := make([]string, tasks)
	for i := range ids {
		ids[i] = w.submit(fmt.Sprintf("Watched %d.", i),
			watchedSteps(start, time.Duration(i)*modelLatency/time.Duration(tasks))...)
	}
	for _, id := range ids {
		w.waitTask(id, func(t apiTask) bool { return t.Phase == "working" })
	}
	watchers := make([]*watcher, scaled(b, watchingPeople))
	for i := range watchers {
		permission := githubtest.Write
		if i%3 == 2 {
			permission = githubtest.Read
		}
		person := w.signedInWithGitHub(fmt.Sprint("person-", i), permission)
		watchers[i] = newWatcher(person, ids[i/2%tasks], i%2 == 0)
	}
	unwatchedMiB := w.serverMiB()
	watching, leave := context.WithCancel(b.Context())
	defer leave()
	for _, s := range watchers {
		s.connect(watching)
	}
	results := figures{}
	results["cpu-%"] = w.cpuPercentDuring(func() {
		start.Release()
		time.Sleep(watchedTurns * modelLatency) // Polling the tasks sooner would add to the load.
		results["MiB"] = w.serverMiB()
		results["MiB-before"] = unwatchedMiB
		for _, id := range ids {
			w.waitIdle(id, "in_review")
		}
	})

	logs := map[string][]event.Event{}
	for _, id := range ids {
		var log struct{ Events []event.Event }
		w.must(http.MethodGet, "/api/agents/tasks/"+id+"/events", nil, &log)
		logs[id] = log.Events
	}
	var delays []time.Duration
	for _, s := range watchers {
		delays = append(delays, s.delays(logs[s.taskID])...)
	}
	for _, s := range watchers {
		require.False(b, s.ended.Load(), "a stream ended")
	}
	leave()
	maps.Copy(results, map[string]float64{"p50-ms": percentile(delays, 50), "p99-ms": percentile(delays, 99)})
	report(b, results)
}

// watchedSteps scripts turns of 2 s each: a second of delay, and a second in which the reply streams. The first turn
// changes a file.
func watchedSteps(start *Hold, stagger time.Duration) []Step {
	steps := []Step{start.Then(Delay(stagger, setPrice("3")))}
	for turn := range watchedTurns - 1 {
		said := Say(strings.Repeat("The **price** is read from `price.txt`. ", 7))
		steps = append(steps, Delay(modelLatency/2, Together(said, Call("view", Args{"path": sourcePath(turn)}))))
	}
	return append(steps, Say("Done."))
}
