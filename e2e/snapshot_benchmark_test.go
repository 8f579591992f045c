package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
)

const (
	// installStep stands in for installing packages, with no download: root packs /usr, and unpacks it elsewhere.
	installStep = "run: sudo mkdir /opt/tools && sudo tar -cz -C /usr . | sudo tar -xz -C /opt/tools"

	postgresService = `    services:
      db:
        image: postgres:15
        env: {POSTGRES_PASSWORD: open-sesame}
        options: --health-cmd "pg_isready -h localhost" --health-interval 10s --health-retries 12
`
)

// BenchmarkSnapshot times tasks in an image that start from a snapshot, beside tasks that run the same setup afresh.
func BenchmarkSnapshot(b *testing.B) {
	for _, kind := range []struct{ name, services, command string }{
		{name: "image", command: "test -d /opt/tools/bin"},
		{name: "postgres", services: postgresService, command: "test -d /opt/tools/bin && : </dev/tcp/db/5432"},
	} {
		b.Run(kind.name, func(b *testing.B) {
			w := newWorld(b, githubtest.RepoConfig{})
			w.withDebian().Push("postgres:15", imagetest.Postgres)
			w.serve().enable(nil)
			samples := map[string][]time.Duration{}
			run := func(name string, round int) {
				request, command := w.timeFirstCommand(fmt.Sprintf("Task %s %d.", name, round), kind.command)
				samples[name+"-request"] = append(samples[name+"-request"], request)
				samples[name+"-command"] = append(samples[name+"-command"], command)
			}
			changeSetup := func(round int) {
				steps := setupSteps(installStep, fmt.Sprint("run: echo ", round))
				w.push("main", map[string]string{setupFile: steps + kind.services})
			}
			changeSetup(0)
			run("pull", 0)
			for round := 1; b.Loop(); round++ {
				changeSetup(round)
				run("afresh", round)
				run("snapshot", round)
			}
			medians := reportMedians(b, samples)
			for _, until := range []string{"request", "command"} {
				b.ReportMetric(medians["afresh-"+until]/medians["snapshot-"+until], until+"-times-faster")
			}
		})
	}
}

// timeFirstCommand returns the times from submission to the first model request, and to the request that has a
// command's result. A command waits until the services are healthy.
func (w *world) timeFirstCommand(prompt, script string) (request, command time.Duration) {
	first := NewHold()
	second := NewHold()
	w.model.Script(prompt, first.Then(Bash(script+" && echo it works; echo 3 > price.txt")), second.Then(Say("Done.")))
	submitted := time.Now()
	id := w.submitTo(repoName, object{"prompt": prompt})
	w.waitReached(first)
	request = time.Since(submitted)
	first.Release()
	w.waitReached(second)
	command = time.Since(submitted)
	second.Release()
	w.waitIdle(id, "in_review")
	require.Contains(w.t, w.model.Requests(prompt)[1].LastToolResult(), "it works")
	return request, command
}
