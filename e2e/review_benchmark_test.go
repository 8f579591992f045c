package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/task"
)

// BenchmarkReview compares the time from the agent's last word to review with one warm run of the checks outside
// Handoff. docs/performance.md has the method.
func BenchmarkReview(b *testing.B) {
	for _, project := range realProjects {
		b.Run(project.name, func(b *testing.B) {
			origin := project.origin(b)
			clone := project.freshRunner(b, origin)
			clone.run(b, project.check)

			w := project.serve(b, origin, false)
			samples := map[string][]time.Duration{}
			for b.Loop() {
				edit := project.newEdit()
				clone.run(b, "git checkout --quiet . && "+edit)
				samples["warm-run"] = append(samples["warm-run"], clone.run(b, project.check))
				if project.setupReadsEdit {
					samples["one-setup"] = append(samples["one-setup"], clone.setUpAgain(b, project))
				}
				toReview, toEvidence := w.timeReview(edit)
				samples["to-review"] = append(samples["to-review"], toReview)
				samples["to-evidence"] = append(samples["to-evidence"], toEvidence)
			}
			medians := reportMedians(b, samples)
			report(b, figures{"of-target": medians["to-review"] / (1.2*medians["warm-run"] + 1000)})
		})
	}
}

// timeReview runs a task, and returns the times from the agent's last word to review, and to the end of the evidence.
func (w *world) timeReview(edit string) (toReview, toEvidence time.Duration) {
	prompt := fmt.Sprintf("Add an answer at %d.", time.Now().UnixNano())
	w.model.Script(prompt, Bash(edit), Say("Done."))
	id := w.submitTo(realRepo, object{"prompt": prompt})
	done := w.waitIdle(id, "in_review")
	gathered := time.Now()
	require.True(w.t, done.Evidence.Verified, "%+v", w.evidence(id))
	require.Equal(w.t, task.FailOnBase, w.evidence(id).NewTests.Outcome)

	var log struct{ Events []event.Event }
	w.must(http.MethodGet, "/api/agents/tasks/"+id+"/events", nil, &log)
	var lastWord time.Time
	for _, e := range log.Events {
		event.On(e, func(event.AssistantMessage) { lastWord = e.Timestamp })
		event.On(e, func(event.PhaseChanged) { toReview = e.Timestamp.Sub(lastWord) })
	}
	w.act(id, "close", nil)
	return toReview, gathered.Sub(lastWord)
}
