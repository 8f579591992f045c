package e2e

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/workspace/userns"
)

const (
	clusterLease = 4 * time.Second
	// clusterOutageDeadline is short, so that an outage of a few seconds is a long one.
	clusterOutageDeadline = 3 * time.Second
	shopSecret            = "a-secret-of-the-shop"
	debianImage           = "debian:12"
)

// claudeCode is the engine that speaks the protocol of the cluster's model.
var claudeCode = realEngines[0]

// cluster is a web node and three workers, on a PostgreSQL and a Redis that no other test uses.
type cluster struct {
	*world
	storetest.Backend
	// command sends scripts/with-services a command for the servers, such as "crash-postgres", and waits for it.
	command  func(string)
	database *sql.DB
	// disks holds a folder for each worker.
	disks   string
	workers [3]*clusterWorker
	// started lists every process that was started, including those that have ended.
	started []*process
}

// clusterWorker is a worker process and its data and temporary directories, which survive a restart.
type clusterWorker struct {
	*process
	data, temp string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{disks: t.TempDir()}
	c.startServers(t)
	c.world = newWorld(t, withMatrix()).
		with("HANDOFF_DATABASE_URL="+c.Database, "HANDOFF_REDIS_URL="+c.RedisURL,
			"HANDOFF_SECRET_KEY="+storetest.SecretKey, "HANDOFF_LEASE_TERM="+clusterLease.String(),
			"HANDOFF_GITHUB_POLL_INTERVAL=2s", "HANDOFF_CONCURRENCY=3",
			"HANDOFF_OUTAGE_DEADLINE="+clusterOutageDeadline.String())
	// With setup steps, workspaces are mounted on a prepared environment.
	c.push("main", map[string]string{setupFile: setupSteps("{run: echo ready}")})
	c.repo.Protect("main", githubtest.Protection{RequiredChecks: []githubtest.RequiredCheck{
		{Name: "test (linux)"}, {Name: "test (mac)"}, {Name: "test (windows)"},
	}})
	if *chaosImage {
		c.withDebian()
		// An ordinary user cannot remove the files of a container's users.
		t.Cleanup(func() { require.NoError(t, userns.RemoveAll(c.disks)) })
	}
	c.startWeb()
	if *chaosEngine {
		engine := object{"name": claudeCode.kind, "kind": claudeCode.kind, "command": []string{claudeCode.path(t)}}
		c.must(http.MethodPost, "/api/engines", engine, nil)
	}
	c.enable(priceCheck).
		must(http.MethodPut, "/api/repos/"+repoName+"/secrets/SHOP_SECRET", object{"value": shopSecret}, nil)
	for i := range c.workers {
		disk := filepath.Join(c.disks, fmt.Sprint(i))
		c.workers[i] = &clusterWorker{data: filepath.Join(disk, "data"), temp: filepath.Join(disk, "tmp")}
		require.NoError(t, os.MkdirAll(c.workers[i].temp, 0o700))
		c.startWorker(c.workers[i])
	}
	return c
}

// withMatrix gives CI a matrix of three jobs. The second fails for a wrong mac.txt, which cancels the third.
func withMatrix() githubtest.RepoConfig {
	run := func(_ context.Context, push githubtest.Push) (string, error) {
		price, _ := os.ReadFile(filepath.Join(push.Dir, "mac.txt"))
		if push.Job == "test (mac)" && string(price) == "2\n" {
			return "want 3, got 2", errors.New("exit code 1")
		}
		return "ok", nil
	}
	ci := &githubtest.CI{Name: "test", Matrix: []string{"linux", "mac", "windows"}, Run: run}
	return githubtest.RepoConfig{CI: ci}
}

// startServers starts PostgreSQL and Redis, under a script that can crash and restart them.
func (c *cluster) startServers(t *testing.T) {
	script := exec.Command("../scripts/with-services", "obey")
	script.Stderr = os.Stderr
	commands, err := script.StdinPipe()
	require.NoError(t, err)
	output, err := script.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, script.Start())
	t.Cleanup(func() {
		assert.NoError(t, commands.Close())
		assert.NoError(t, script.Wait())
	})
	answers := bufio.NewReader(output)
	_, err = fmt.Fscanln(answers, &c.Database, &c.RedisURL)
	require.NoError(t, err)
	c.command = func(command string) {
		_, err := io.WriteString(commands, command+"\n")
		require.NoError(t, err)
		_, err = answers.ReadString('\n')
		require.NoError(t, err, command)
	}
	c.database, err = sql.Open("pgx", c.Database)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.database.Close() })
}

func (c *cluster) startWeb() { c.started = append(c.started, c.serve("--no-worker").server) }

func (c *cluster) startWorker(w *clusterWorker) {
	w.process = start(c.t, append(slices.Clone(c.env), "HANDOFF_DATA_DIR="+w.data, "TMPDIR="+w.temp), "worker")
	c.started = append(c.started, w.process)
}

func (w *clusterWorker) workspaces() []string {
	found, _ := filepath.Glob(filepath.Join(w.data, "workspaces", "*", "task-*"))
	return found
}

// sandboxes lists the temporary directories of the worker's sandboxes. A workspace that is only kept has none.
func (w *clusterWorker) sandboxes() []string {
	found, _ := filepath.Glob(filepath.Join(w.data, "workspaces", "*", "task-*", "tmp-*"))
	return found
}

// busyWorker returns the first worker that has a workspace in use, searching from index n. It returns nil if all are
// idle.
func (c *cluster) busyWorker(n int) *clusterWorker {
	for i := range c.workers {
		if w := c.workers[(n+i)%len(c.workers)]; len(w.sandboxes()) > 0 {
			return w
		}
	}
	return nil
}

// drained reports whether no publication or job is pending, apart from the jobs that watch GitHub.
func (c *cluster) drained() bool {
	var pending int
	err := c.database.QueryRow(`SELECT (SELECT count(*) FROM publications) +
		(SELECT count(*) FROM jobs WHERE kind NOT IN ('sync', 'poll')
			AND (run_at IS NOT NULL OR lease_until IS NOT NULL))`).Scan(&pending)
	return err == nil && pending == 0
}

// childProcesses lists the processes that the workers started: those with a worker's disk among their mounts, or with
// that disk or the git remote in their arguments.
func (c *cluster) childProcesses() (found []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		arguments, _ := os.ReadFile(filepath.Join(dir, "cmdline"))
		mounts, _ := os.ReadFile(filepath.Join(dir, "mountinfo"))
		// mountinfo gives a mount's source relative to its file system, and the temporary directory may be a file
		// system of its own.
		disks := strings.TrimPrefix(c.disks, os.TempDir()) + "/"
		if strings.Contains(string(arguments)+string(mounts), disks) ||
			strings.Contains(string(arguments), c.github.URL+"/") {
			found = append(found, fmt.Sprintf("%s %.200q", dir, arguments))
		}
	}
	return found
}
