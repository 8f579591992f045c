package e2e

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

var (
	chaosSeed  = flag.Uint64("chaos.seed", 1, "chooses the chaos test's tasks and faults; 0 picks one")
	chaosTasks = flag.Int("chaos.tasks", 0,
		"how many tasks the chaos test runs, if more than it takes for every fault to occur")
	chaosImage  = flag.Bool("chaos.image", false, "runs half of the chaos test's tasks in a container image")
	chaosEngine = flag.Bool("chaos.engine", false, "gives a quarter of the chaos test's tasks to Claude Code")
)

const (
	tasksPerFault = 3
	// maxUnfinished keeps the workers busy, and the queue short enough that faults hit tasks at every stage.
	maxUnfinished = 15
	// chaosTimeout is how long the test waits without any task finishing. It is longer than the fourth backoff.
	chaosTimeout = 2 * waitTimeout
)

// chaos is a cluster with injected faults. The seed decides the tasks and the faults, but which task a fault hits
// depends on timing.
type chaos struct {
	*cluster
	random    *rand.Rand
	scenarios []*scenario
	// dropsWebhooks drops the webhooks of the next issue assignment, so that only the poller can find it.
	dropsWebhooks bool

	mu sync.Mutex
	// occurred counts faults and other events by name. A count of zero means expected, but not yet seen.
	occurred map[string]int
}

// TestChaos does not run in parallel, because its load would make the other tests' leases expire.
func TestChaos(t *testing.T) {
	seed := *chaosSeed
	tasks := max(*chaosTasks, tasksPerFault*len(clusterFaults))
	if seed == 0 {
		seed = uint64(rand.Uint32()) + 1
	}
	t.Logf("to repeat: make chaos SEED=%d TASKS=%d", seed, tasks)
	c := &chaos{cluster: newCluster(t), random: rand.New(rand.NewPCG(seed, 0)), occurred: map[string]int{}}

	c.model.Script(model.ProbeTool, Say("OK")) // This is how Handoff asks whether the model is back.
	nextKind := shuffledCycle(c.random, scenarioKinds)
	nextClusterFault := shuffledCycle(c.random, clusterFaults)
	nextModelFault := shuffledCycle(c.random, modelFaults)
	for round := 0; len(c.scenarios) < tasks; round++ {
		if round%len(clusterFaults) == 0 {
			c.injectGitHubFaults()
		}
		c.actAsOwnersUntil("fewer unfinished tasks",
			func() bool { return len(c.unfinished()) <= maxUnfinished-tasksPerFault })
		if *chaosImage {
			c.chooseImage(round)
		}
		for range min(tasksPerFault, tasks-len(c.scenarios)) {
			c.delegate(nextKind(), nextModelFault())
		}
		fault := nextClusterFault()
		victim := c.random.IntN(len(c.workers))
		// Let the new tasks reach a random stage.
		time.Sleep(time.Duration(c.random.IntN(1000)) * time.Millisecond)
		c.actAsOwnersUntil("a busy worker",
			func() bool { return c.busyWorker(victim) != nil || len(c.unfinished()) == 0 })
		fault.do(c, victim)
		c.record(fault.name)
		if round%25 == 24 {
			t.Logf("%d tasks delegated", len(c.scenarios))
		}
	}
	c.actAsOwnersUntil("every task to finish", func() bool { return len(c.unfinished()) == 0 })
	c.actAsOwnersUntil("everything to be published", c.drained)
	c.github.ClearFaults()

	c.assertEveryFaultOccurred()
	c.assertTasks()
	c.assertGitHub()
	c.assertAuditLog()
	c.assertNoSecretIsShown()
	c.assertNothingIsLeft()
}

// shuffledCycle returns a function that yields every item once in random order, and then reshuffles.
func shuffledCycle[T any](random *rand.Rand, items []T) func() T {
	var left []int
	return func() T {
		if len(left) == 0 {
			left = random.Perm(len(items))
		}
		item := items[left[0]]
		left = left[1:]
		return item
	}
}

// chooseImage moves the repository between the two kinds of sandbox, so a task may also resume in the other kind.
func (c *chaos) chooseImage(round int) {
	image := []string{debianImage, "worker"}[round%2]
	c.eventually("the image to be set", func() bool {
		return c.try(http.MethodPut, "/api/repos/"+c.repo.CurrentName()+"/environment", object{"image": image}, nil)
	})
}

// expect registers an event that must occur at least once in the run, and returns the function that records it.
func (c *chaos) expect(name string) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.occurred[name] += 0
	return func() { c.record(name) }
}

func (c *chaos) record(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.occurred[name]++
}

func (c *chaos) unfinished() []*scenario {
	return slices.DeleteFunc(slices.Clone(c.scenarios), func(e *scenario) bool { return e.finished })
}

// chaosTask extends apiTask with the name, which identifies the scenario, and the kind of escalation, which tells an
// outage from the task's own failure.
type chaosTask struct {
	apiTask
	Name       string
	Escalation *struct {
		Kind, Reason string
		NextStep     string `json:"next_step"`
		IssueNumber  int    `json:"issue_number"`
	}
}

// try calls the API and reports whether the call succeeded. It tolerates the statuses that an injected fault can cause.
// Any other error fails the test.
func (c *chaos) try(method, path string, body, answer any) bool {
	status, encoded := c.call(method, path, body)
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		status == http.StatusConflict {
		return false
	}
	require.Less(c.t, status, 300, "%s %s: %s", method, path, encoded)
	if answer != nil {
		require.NoError(c.t, json.Unmarshal(encoded, answer))
	}
	return true
}

// actAsOwnersUntil acts as the owner of every unfinished task until done returns true.
func (c *chaos) actAsOwnersUntil(what string, done func() bool) {
	for deadline := time.Now().Add(chaosTimeout); ; time.Sleep(200 * time.Millisecond) {
		var latest struct{ Tasks []chaosTask }
		if c.try(http.MethodGet, "/api/agents/tasks?per_page=50", nil, &latest) {
			for _, e := range c.unfinished() {
				if at := slices.IndexFunc(latest.Tasks, e.is); at >= 0 {
					e.task = latest.Tasks[at]
				}
				e.finished = c.actAsOwner(e)
				if e.finished {
					deadline = time.Now().Add(chaosTimeout)
				}
			}
		}
		if done() {
			return
		}
		if time.Now().After(deadline) {
			require.FailNow(c.t, "stuck", "waiting for %s; unfinished: %v", what, c.unfinished())
		}
	}
}

// commentsOn returns Handoff's comments on an issue or a pull request.
func (c *chaos) commentsOn(number int) []githubtest.Comment {
	return slices.DeleteFunc(c.repo.Issue(number).Comments,
		func(comment githubtest.Comment) bool { return comment.Author != c.machine.Login })
}
