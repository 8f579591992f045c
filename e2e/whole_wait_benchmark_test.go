package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

// BenchmarkWholeWait times a task from its submission to verified work in review, beside what a hosted agent does for
// the same change. It also times a follow-up until it reaches the model. docs/performance.md has the method.
func BenchmarkWholeWait(b *testing.B) {
	for _, project := range realProjects {
		b.Run(project.name, func(b *testing.B) {
			origin := project.origin(b)
			w := project.serve(b, origin, true)
			w.model.Script(firstLook, Call("submit_review", Args{"findings": []Args{}}))
			copilotHome := b.TempDir()
			clone := project.freshRunner(b, origin)
			samples := map[string][]time.Duration{}
			for b.Loop() {
				whole, followUp := w.timeWholeWait(project)
				samples["handoff"] = append(samples["handoff"], whole)
				samples["follow-up"] = append(samples["follow-up"], followUp)
				samples["peer"] = append(samples["peer"], w.timeHostedAgent(b, project, origin, copilotHome))
				if project.setupReadsEdit {
					setup := clone.setUpAgain(b, project)
					samples["one-setup"] = append(samples["one-setup"], setup)
					samples["over-one-setup"] = append(samples["over-one-setup"], whole-setup)
				}
			}
			medians := reportMedians(b, samples)
			timesFaster := medians["peer"] / medians["handoff"]
			assert.GreaterOrEqual(b, timesFaster, 5.0, medians)
			assert.Less(b, medians["follow-up"], 500.0)
			report(b, figures{"times-faster": timesFaster})
		})
	}
}

func (w *world) timeWholeWait(project realProject) (whole, followUp time.Duration) {
	prompt := fmt.Sprintf("Add an answer at %d.", time.Now().UnixNano())
	hold := NewHold()
	w.model.Script(prompt, Bash(project.newEdit()), Say("Done."), hold.Then(Say("Nothing more.")))
	submitted := time.Now()
	id := w.submitTo(realRepo, object{"prompt": prompt})
	done := w.waitIdle(id, "in_review")
	whole = time.Since(submitted)
	require.True(w.t, done.Evidence.Verified, "%+v", w.evidence(id))

	sent := time.Now()
	w.act(id, "messages", object{"prompt": "Is there more to do?"})
	w.waitReached(hold)
	followUp = time.Since(sent)
	hold.Release()
	w.waitIdle(id, "in_review")
	w.act(id, "close", nil)
	return whole, followUp
}

// timeHostedAgent runs Copilot CLI on one fresh runner, and then the checks of its commit on another, as CI would.
func (w *world) timeHostedAgent(b *testing.B, project realProject, origin, home string) time.Duration {
	prompt := fmt.Sprintf("Add a peer's answer at %d.", time.Now().UnixNano())
	w.model.Script(prompt, copilotCLI.shell(project.newEdit()), Say("Done."))
	started := time.Now()
	agent := project.freshRunner(b, origin)
	output, err := copilotCLI.command(b, agent.dir, home, w.model.URL, prompt).CombinedOutput()
	require.NoError(b, err, string(output))
	agent.run(b, "git -c user.name=A -c user.email=a@example.com commit -qam 'Add an answer'")
	project.freshRunner(b, agent.dir).run(b, project.check)
	return time.Since(started)
}
