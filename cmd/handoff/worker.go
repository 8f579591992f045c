package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/notice"
	"github.com/handoff/handoff/internal/publish"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/limits"
	"github.com/handoff/handoff/internal/workspace/prepared"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/jobs"
)

const defaultPollInterval = 30 * time.Second

func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "worker",
		Short: "Run tasks for a server that uses PostgreSQL and Redis",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := loadConfig(os.Getenv)
			if err != nil {
				return err
			}
			if err := c.requireServers("handoff worker"); err != nil {
				return err
			}
			run := func(ctx context.Context, n *node, broker *jobs.Broker) error {
				w, err := newWorker(ctx, n, broker)
				if err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "The worker is running, for up to %d tasks at once.\n", c.concurrency)
				return w.run(ctx)
			}
			return withBroker(untilSignal(cmd.Context()), c, run)
		},
	}
}

// requireServers refuses a command or a flag that needs PostgreSQL and Redis, unless both are configured.
func (c config) requireServers(what string) error {
	if c.databaseURL == "" || c.redisURL == "" {
		return fmt.Errorf("%s needs HANDOFF_DATABASE_URL and HANDOFF_REDIS_URL, "+
			"because the embedded database and queue serve one process", what)
	}
	return nil
}

// worker runs every kind of job. To trace a task through the code, start at handlers.
type worker struct {
	config config
	// id is unique to this process. It starts with host, the machine's name.
	id, host string

	queue        *jobs.Worker
	workspaces   *workspace.Manager
	firewall     *firewall.Firewall
	environments *environment.Manager
	idle         *session.IdleWorkspaces
	activity     *activity
}

// newWorker builds a worker and registers it in the database. It takes no job until run is called.
func newWorker(ctx context.Context, n *node, broker *jobs.Broker) (*worker, error) {
	c := n.config
	workspaces, err := openWorkspaces(c)
	if err != nil {
		return nil, err
	}
	wall, err := firewall.New(firewall.Options{Dir: workspaces.Dir()})
	if err != nil {
		return nil, err
	}
	workspaces.Tools.Client = wall.Client(firewall.Policy{Open: true}, nil)
	host, _ := os.Hostname() // The name is only shown to people, so it may be empty.
	id := host + "-" + rand.Text()[:6]

	w := &worker{
		config:     c,
		id:         id,
		host:       host,
		workspaces: workspaces,
		firewall:   wall,
		environments: &environment.Manager{
			Cache:   prepared.Cache{Dir: filepath.Join(c.DataDir, "prepared"), MaxBytes: c.preparedBytes},
			Images:  c.images,
			Program: version,
			Salt:    c.secretKey,
		},
		idle:     &session.IdleWorkspaces{Store: n.Store, Worker: id, Dir: workspaces.Dir(), MinFreeBytes: 1 << 30},
		activity: newActivity(id, c.concurrency),
	}
	branches := &branch.Opener{Store: n.Store, Settings: n.services.Settings}
	w.queue = &jobs.Worker{
		Store:        n.Store,
		Broker:       broker,
		Handlers:     w.handlers(n.services, branches),
		Concurrency:  c.concurrency,
		Crowded:      w.crowded,
		Caps:         c.caps,
		LeaseTerm:    c.leaseTerm,
		Retention:    c.retention,
		PruneMirrors: branches.PruneMirrors,
		Status:       w.status,
	}

	if err := n.Store.StartPolling(ctx); err != nil {
		return nil, fmt.Errorf("scheduling the poller: %w", err)
	}
	w.logSandboxProblems(ctx)
	// The worker reports before the first page is served, so that the page does not warn that there is no worker.
	if err := w.queue.Report(ctx); err != nil {
		return nil, fmt.Errorf("registering the worker: %w", err)
	}
	return w, nil
}

// handlers returns the code that runs each kind of job.
func (w *worker) handlers(services *app.Services, branches *branch.Opener) map[store.JobKind]jobs.Handler {
	sessions := &session.Runner{
		Store:        services.Store,
		Settings:     services.Settings,
		Branches:     branches,
		Workspaces:   w.workspaces,
		Environments: w.environments,
		Idle:         w.idle,
		Firewall:     w.firewall,
		Labels:       w.config.labels,
		Merger:       services.Review,
	}
	publisher := &publish.Publisher{
		Store:    services.Store,
		Settings: services.Settings,
		Branches: branches,
		// A task's checks are polled even when polling for triggers is off.
		// Otherwise one lost webhook would leave the task waiting forever.
		PollInterval:   cmp.Or(w.config.pollInterval, defaultPollInterval),
		ChecksDeadline: w.config.checksDeadline,
		UpdateBranch:   services.Review.UpdateForMendedBase,
		ProbeImage: func(ctx context.Context, repo store.Repository, image string) error {
			choice, err := services.Settings.ImageOf(ctx, repo)
			if err != nil {
				return err
			}
			egress, err := services.Settings.Egress(ctx, repo)
			if err != nil {
				return err
			}
			restricted := w.firewall.Client(egress.Setup.Opened(), nil)
			return w.environments.ProbeImage(ctx, choice, image, restricted.Transport)
		},
	}
	triggers := services.NewReconciler(w.config.pollInterval)
	notices := notice.Sender{Settings: services.Settings}

	handlers := map[store.JobKind]jobs.Handler{
		// A session prepares the workspace, runs the agent, commits and runs the repository's checks.
		store.SessionJob: services.Identities.Before(sessions.Run),
		// The publisher pushes the commit, opens the pull request or the needs-human issue, and watches GitHub.
		store.SyncJob:   services.Identities.Before(publisher.Run),
		store.OutageJob: publisher.RunOutage,

		// These start and steer tasks, from GitHub or on a schedule.
		store.PollJob:       triggers.RunPoll,
		store.IssueSyncJob:  triggers.RunIssueSync,
		store.AutomationJob: services.Automations.RunAutomation,
		store.EvalJob:       services.Evals.Advance,

		store.InstallationJob: services.Webhooks.RunInstallationChange,
		store.NoticeJob:       notices.Run,
	}
	for kind, handler := range handlers {
		handlers[kind] = w.activity.observe(handler)
	}
	return handlers
}

// openWorkspaces creates the directory of this process's workspaces, and makes it the process's TMPDIR.
// If the process is killed, its temporary files, such as a deploy key, are then cleaned up with its workspaces.
func openWorkspaces(c config) (*workspace.Manager, error) {
	workspaces, err := workspace.NewManager(c.DataDir, c.sandbox)
	if err != nil {
		return nil, err
	}
	workspaces.Launcher.Limits = c.limits
	workspaces.Limits = enforceLimits(c, workspaces.Dir())
	if err := os.Setenv("TMPDIR", workspaces.Dir()); err != nil {
		return nil, fmt.Errorf("setting TMPDIR: %w", err)
	}
	return workspaces, nil
}

// status describes the worker for the workers page.
func (w *worker) status(ctx context.Context) store.Worker {
	status := store.Worker{
		ID:          w.id,
		Host:        w.host,
		Version:     version,
		Labels:      w.config.labels,
		Unsandboxed: w.config.sandbox == sandbox.None,
		Capacity:    w.config.concurrency,
		Running:     w.activity.tasks(),
	}
	if limits.DiskIsShort(w.workspaces.Dir()) {
		status.Problem = diskIsShort
	}
	if err := w.workspaces.Launcher.Ready(ctx); err != nil {
		status.Problem = fault.Explain(err)
	}
	return status
}

func (w *worker) logSandboxProblems(ctx context.Context) {
	switch status := w.status(ctx); {
	case status.Problem != "":
		slog.Error("no task will start: " + status.Problem)
	case status.Unsandboxed:
		slog.Warn("HANDOFF_SANDBOX=none: agents run with all of this process's rights, and can read its keys")
	}
}

// run takes jobs until ctx ends.
func (w *worker) run(ctx context.Context) error {
	defer w.workspaces.Close()
	defer w.workspaces.Limits.Close()
	w.environments.Start()
	defer w.environments.Close()
	defer w.idle.Clear()
	go w.idle.Run(ctx)
	go w.activity.reportChanges(ctx, w.queue.Report)
	return w.queue.Run(ctx)
}
