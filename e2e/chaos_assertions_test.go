package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
)

const (
	escalatedForOutage = "a task that an outage has escalated is left to resume by itself"
	// childProcessSeen proves that childProcesses can find a process, so that an empty result at the end means
	// something.
	childProcessSeen = "a task's background process is seen while it runs"
)

func saysDone(comment githubtest.Comment) bool { return strings.Contains(comment.Body, "Done.") }

func (c *chaos) assertEveryFaultOccurred() {
	c.expect(escalatedForOutage)
	c.expect(childProcessSeen)
	c.recordSandboxes()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.occurred)) {
		c.t.Logf("%4d × %s", c.occurred[name], name)
		assert.Positive(c.t, c.occurred[name], name)
	}
}

// recordSandboxes expects each agent to have run commands in each kind of sandbox, and counts those that did.
func (c *chaos) recordSandboxes() {
	for _, e := range c.scenarios {
		onWorker := c.expect(e.agent() + " runs a command on the worker's toolchains")
		inImage := func() {}
		if *chaosImage {
			inImage = c.expect(e.agent() + " runs a command in the image")
		}
		for _, result := range c.longestRequest(e).ToolResults() {
			if strings.Contains(result, "in the image") {
				inImage()
			} else if strings.Contains(result, "added a line") {
				onWorker()
			}
		}
	}
}

func (c *chaos) longestRequest(e *scenario) Request {
	return slices.MaxFunc(
		c.model.Requests(e.title),
		func(a, b Request) int { return len(a.Messages) - len(b.Messages) },
	)
}

// read gets an API resource, retrying while the server is rate limiting.
func (c *chaos) read(path string, answer any) {
	c.eventually(path, func() bool { return c.try(http.MethodGet, path, nil, answer) })
}

func (c *chaos) assertTasks() {
	var list struct {
		Total int `json:"total_active_count"`
	}
	c.read("/api/agents/tasks", &list)
	assert.Equal(c.t, len(c.scenarios), list.Total, "tasks")
	for _, e := range c.scenarios {
		c.read("/api/agents/tasks/"+e.task.ID, &e.task)
		if e.kind == neverPasses {
			assert.Equal(c.t, "needs_human", e.task.Phase, "%v", e)
		} else {
			assert.True(c.t, e.task.Phase == "in_review" && e.task.Evidence.Verified, "%v", e)
		}
		c.assertTurns(e)
	}
}

func (c *chaos) assertTurns(e *scenario) {
	last := c.longestRequest(e)
	// A turn is committed before the next turn's tool runs. So every tool result in a request, except the last, must
	// appear unchanged in the longest request.
	for _, req := range c.model.Requests(e.title) {
		finished := max(0, len(req.ToolResults())-1)
		assert.True(c.t, slices.Equal(req.ToolResults()[:finished], last.ToolResults()[:finished]),
			"%v: the results %q became %q", e, req.ToolResults(), last.ToolResults())
	}
	var lines strings.Builder
	for turn := range expectedTurns(last) {
		fmt.Fprintln(&lines, turn)
	}
	assert.Equal(c.t, lines.String(), c.file(e.task.HeadRef, "turns.txt"), "%v", e)
	if e.kind == failsMatrix {
		assert.Equal(c.t, 1, countContaining(last.UserMessages(), "test (mac)"), "revisions of %v", e)
	}
	assert.Equal(c.t, oneIf(e.followUpSent), countContaining(last.UserMessages(), followUpText), "follow-ups of %v", e)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

var issueKey = regexp.MustCompile(`key (\S+) -->`)

func (c *chaos) assertGitHub() {
	reports := map[string]githubtest.Issue{}
	for _, issue := range c.repo.Issues() {
		if issue.Author == c.machine.Login {
			key := issueKey.FindStringSubmatch(issue.Body)[1]
			assert.Zero(c.t, reports[key].Number, "#%d repeats an issue", issue.Number)
			assert.Empty(c.t, issue.Comments, "#%d", issue.Number)
			reports[key] = issue
		}
	}
	assert.False(c.t, reports["outage"].Open, "the outage is over")
	delete(reports, "outage")

	pulls := map[string][]int{}
	for _, pull := range c.repo.PullRequests() {
		pulls[pull.Head] = append(pulls[pull.Head], pull.Number)
	}
	own := map[string]bool{}
	for _, e := range c.scenarios {
		t := e.task
		own["refs/heads/"+t.HeadRef] = true
		require.NotNil(c.t, t.PullRequest, "%v", e)
		assert.Equal(c.t, []int{t.PullRequest.Number}, pulls[t.HeadRef], "pull requests of %v", e)
		assert.Len(c.t, c.commentsOn(t.PullRequest.Number), oneIf(e.kind == followedUp), "%v", e)
		if e.issue != 0 {
			assert.Len(c.t, c.commentsOn(e.issue), 1, "%v", e)
		}
		assert.Equal(c.t, e.kind == neverPasses, reports[t.ID].Open, "whether a needs-human issue is open for %v", e)
		if e.kind == neverPasses || e.kind == givesUp {
			delete(reports, t.ID)
		}
		head, err := c.repo.Head(t.HeadRef)
		assert.NoError(c.t, err)
		assert.Equal(c.t, t.HeadSHA, head, "%v", e)
	}
	assert.Empty(c.t, c.repo.Reruns(), "reruns of jobs that a failure had cancelled")
	assert.Empty(c.t, reports, "issues that no task needed")
	assert.Len(c.t, pulls, len(c.scenarios))
	assert.Len(c.t, c.repo.Branches(), len(c.scenarios)+1)
	assert.Empty(c.t, slices.DeleteFunc(c.repo.PushedRefs(), func(ref string) bool { return own[ref] }),
		"pushes outside the tasks' branches")
}

func (c *chaos) assertAuditLog() {
	verify := exec.Command(binary, "audit", "verify")
	verify.Env = c.env
	output, err := verify.CombinedOutput()
	assert.NoError(c.t, err)
	assert.Contains(c.t, string(output), "The audit log is whole")
}

func (c *chaos) assertNoSecretIsShown() {
	database, err := url.Parse(c.Database)
	require.NoError(c.t, err)
	password, _ := database.User.Password() // Redis has the same password.
	shown := map[string]string{"GitHub": fmt.Sprint(c.repo.Issues(), c.repo.PullRequests())}
	for _, p := range c.started {
		shown[p.logPath] = p.log()
	}
	for _, e := range c.scenarios {
		var log any
		c.read("/api/agents/tasks/"+e.task.ID+"/events", &log)
		shown["the log of "+e.title] = fmt.Sprint(log)
		require.Contains(c.t, fmt.Sprint(log), "added a line")
	}
	for where, text := range shown {
		secrets := []string{
			shopSecret, APIKey, adminToken, webhookSecret, c.machine.Token, storetest.SecretKey, password,
		}
		for _, secret := range secrets {
			assert.False(c.t, strings.Contains(text, secret), "%s shows %s", where, secret)
		}
	}
}

// assertNothingIsLeft checks for leaked processes, mounts and files, while the workers run and after they shut down.
func (c *chaos) assertNothingIsLeft() {
	assert.EventuallyWithT(c.t, func(t *assert.CollectT) {
		kept := 0
		for _, w := range c.workers {
			assert.Empty(t, w.sandboxes())
			assert.LessOrEqual(t, len(w.workspaces()), 16)
			kept += len(w.workspaces())
		}
		// A kept workspace has only the processes that hold its mount: bubblewrap and cat, or a container's holder.
		children := c.childProcesses()
		assert.LessOrEqual(t, len(children), 2*kept)
		for _, child := range children {
			assert.Regexp(t, `^\S+ "(cat|bwrap.x00--cap-add.x00ALL.x00--dev-bind|\S+x00holder.x00")`, child)
		}
	}, waitTimeout, 100*time.Millisecond)
	for _, w := range c.workers {
		require.NoError(c.t, w.signal(syscall.SIGTERM))
		for _, pattern := range []string{w.temp + "/*", w.data + "/workspaces/*"} {
			left, _ := filepath.Glob(pattern)
			assert.Empty(c.t, left)
		}
		environments, _ := filepath.Glob(w.data + "/prepared/*/*")
		for _, dir := range environments {
			assert.FileExists(c.t, filepath.Join(dir, "record.json"), "an environment is half built")
		}
	}
	assert.Empty(c.t, c.childProcesses(), "processes and mounts")
}
