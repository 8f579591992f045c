package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

// clusterFault is a failure of one part of the cluster. A fault that hits a worker picks the first busy one, searching
// from the index victim.
type clusterFault struct {
	name string
	do   func(c *chaos, victim int)
}

var clusterFaults = []clusterFault{
	{"a worker is killed", func(c *chaos, victim int) {
		w := c.victim(victim)
		require.Error(c.t, w.signal(syscall.SIGKILL))
		c.startWorker(w)
	}},
	{"a worker is shut down", func(c *chaos, victim int) {
		w := c.victim(victim)
		require.NoError(c.t, w.signal(syscall.SIGTERM))
		c.startWorker(w)
	}},
	{"a worker freezes for longer than its leases", func(c *chaos, victim int) {
		frozen := c.victim(victim).cmd.Process
		require.NoError(c.t, frozen.Signal(syscall.SIGSTOP))
		// The signal fails if a later fault has killed the worker by then.
		time.AfterFunc(2*clusterLease, func() { _ = frozen.Signal(syscall.SIGCONT) })
	}},
	{"the web node is killed", func(c *chaos, _ int) {
		require.Error(c.t, c.server.signal(syscall.SIGKILL))
		c.startWeb()
	}},
	{"PostgreSQL crashes", func(c *chaos, _ int) {
		c.command("crash-postgres")
		require.False(c.t, c.try(http.MethodGet, "/api/agents/tasks", nil, nil))
		// Leases may or may not expire meanwhile.
		time.Sleep(time.Duration(c.random.Int64N(int64(clusterLease * 3 / 2))))
		c.command("start-postgres")
	}},
	{"Redis is emptied", func(c *chaos, _ int) { c.command("empty-redis") }},
	{"webhooks are dropped", func(c *chaos, _ int) { c.dropsWebhooks = true }},
	{"webhooks are repeated", func(c *chaos, _ int) {
		all := c.github.Deliveries()
		for range min(len(all), 30) {
			_, err := c.github.Redeliver(all[len(all)-1-c.random.IntN(min(len(all), 100))].ID)
			require.NoError(c.t, err)
		}
	}},
	{"GitHub fails whatever comes next", func(c *chaos, _ int) {
		after := c.random.IntN(2) == 0
		c.github.Inject(githubtest.Fault{Times: 10, After: after, Status: http.StatusServiceUnavailable})
	}},
	{"GitHub is down for longer than tasks wait", func(c *chaos, _ int) {
		time.AfterFunc(2*clusterOutageDeadline, c.github.StartOutage()) // Other faults and new tasks come meanwhile.
	}},
	{"the repository is renamed", func(c *chaos, _ int) {
		name := fmt.Sprintf("%s-%d", repoName, len(c.scenarios))
		require.NoError(c.t, c.repo.Rename(name))
		c.actAsOwnersUntil("Handoff to learn the new name", func() bool {
			_, secrets := c.call(http.MethodGet, "/api/repos/"+name+"/secrets", nil)
			return strings.Contains(string(secrets), "SHOP_SECRET")
		})
	}},
}

func (c *chaos) victim(n int) *clusterWorker { return cmp.Or(c.busyWorker(n), c.workers[n]) }

// injectGitHubFaults fails each kind of write twice: once before it takes effect, and once after.
func (c *chaos) injectGitHubFaults() {
	writes := []string{
		"/git-receive-pack", "/pulls", "/issues", "/comments", "/reactions", "/requested_reviewers",
	}
	for _, write := range writes {
		for _, when := range []string{"before", "after"} {
			fault := githubtest.Fault{
				Method: http.MethodPost,
				Path:   write,
				Skip:   c.random.IntN(2),
				After:  when == "after",
				Do:     c.expect(fmt.Sprintf("GitHub fails %s %s", when, strings.TrimPrefix(write, "/"))),
			}
			fault.Drop = c.random.IntN(2) == 0
			if !fault.Drop {
				fault.Status = http.StatusBadGateway
			}
			c.github.Inject(fault)
		}
	}
}

// modelFault corrupts one of the model's replies to a task. The zero value is no fault.
type modelFault struct {
	name    string
	corrupt func(Step) Step
}

var modelFaults = []modelFault{
	{"the model fails before it replies", func(Step) Step { return modelFailure }},
	{"the model's reply is cut off", Cut},
	{"the model limits requests", func(Step) Step { return RateLimit(time.Second) }},
	{}, {}, {},
}

var modelFailure = Reply(Response{Status: http.StatusInternalServerError, Text: "could not bill the key " + APIKey})
