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
)

var (
	chaosSeed  = flag.Uint64("chaos.seed", 1, "chooses the chaos test's tasks and faults; 0 picks one")
	chaosTasks = flag.Int("chaos.tasks", 0,
		"how many tasks the chaos test runs, if more than it takes to meet every fault")
)

const (
	tasksPerFault = 3
	// mostUnfinished keeps the workers busy, and the queue short enough that faults meet tasks at every stage.
	mostUnfinished = 15
	// chaosPatience is how long no task may finish. It is above the fourth backoff.
	chaosPatience = 2 * patience
)

// chaos is a cluster under faults. The seed decides the tasks and the faults, and timing decides what they meet.
type chaos struct {
	*cluster
	random  *rand.Rand
	errands []*errand
	// dropsWebhooks lasts until an issue has been assigned, which only the poller can then find.
	dropsWebhooks bool

	mu sync.Mutex
	// met counts what has happened, by name. A name with no count was planned, and has yet to happen.
	met map[string]int
}

// It is not parallel, since it would starve the other tests' leases.
func TestChaos(t *testing.T) {
	seed := *chaosSeed
	tasks := max(*chaosTasks, tasksPerFault*len(strikes))
	if seed == 0 {
		seed = uint64(rand.Uint32()) + 1
	}
	t.Logf("to repeat: make chaos SEED=%d TASKS=%d", seed, tasks)
	c := &chaos{cluster: newCluster(t), random: rand.New(rand.NewPCG(seed, 0)), met: map[string]int{}}

	nextKind := deck(c.random, errandKinds)
	nextStrike := deck(c.random, strikes)
	nextModelFault := deck(c.random, modelFaults)
	for round := 0; len(c.errands) < tasks; round++ {
		if round%len(strikes) == 0 {
			c.disturbGitHub()
		}
		c.tendUntil("room for more tasks", func() bool { return len(c.unfinished()) <= mostUnfinished-tasksPerFault })
		for range min(tasksPerFault, tasks-len(c.errands)) {
			c.delegate(nextKind(), nextModelFault())
		}
		strike := nextStrike()
		victim := c.random.IntN(len(c.workers))
		time.Sleep(time.Duration(c.random.IntN(1000)) * time.Millisecond) // To meet the new tasks at some stage.
		c.tendUntil("a busy worker", func() bool { return c.busyWorker(victim) != nil || len(c.unfinished()) == 0 })
		strike.do(c, victim)
		c.meet(strike.name)
		if round%25 == 24 {
			t.Logf("%d tasks delegated", len(c.errands))
		}
	}
	c.tendUntil("every task to finish", func() bool { return len(c.unfinished()) == 0 })
	c.tendUntil("everything to be published", c.quiet)
	c.github.ClearFaults()

	c.assertEveryFaultWasMet()
	c.assertTasks()
	c.assertGitHub()
	c.assertAuditLog()
	c.assertNoSecretIsShown()
	c.assertNothingIsLeft()
}

// deck deals the cards in a shuffled order, and shuffles again when all have been dealt.
func deck[T any](random *rand.Rand, cards []T) func() T {
	var left []int
	return func() T {
		if len(left) == 0 {
			left = random.Perm(len(cards))
		}
		card := cards[left[0]]
		left = left[1:]
		return card
	}
}

// plan returns the function that notes a fault, which the run must meet at least once.
func (c *chaos) plan(name string) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.met[name] += 0
	return func() { c.meet(name) }
}

func (c *chaos) meet(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.met[name]++
}

func (c *chaos) unfinished() []*errand {
	return slices.DeleteFunc(slices.Clone(c.errands), func(e *errand) bool { return e.finished })
}

// chaosTask has what tells one task from another, and an outage from a task's own trouble.
type chaosTask struct {
	apiTask
	Name       string
	Escalation *struct {
		Kind, Reason string
		IssueNumber  int `json:"issue_number"`
	}
}

// try is for a call that a fault may fail, but must not have refused.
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

// tendUntil plays the people who own the tasks.
func (c *chaos) tendUntil(what string, done func() bool) {
	for deadline := time.Now().Add(chaosPatience); ; time.Sleep(200 * time.Millisecond) {
		var latest struct{ Tasks []chaosTask }
		if c.try(http.MethodGet, "/api/agents/tasks?per_page=50", nil, &latest) {
			for _, e := range c.unfinished() {
				if at := slices.IndexFunc(latest.Tasks, e.is); at >= 0 {
					e.task = latest.Tasks[at]
				}
				e.finished = c.tend(e)
				if e.finished {
					deadline = time.Now().Add(chaosPatience)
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

func (c *chaos) commentsOn(number int) []githubtest.Comment {
	return slices.DeleteFunc(c.repo.Issue(number).Comments,
		func(said githubtest.Comment) bool { return said.Author != c.machine.Login })
}
