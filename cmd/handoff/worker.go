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

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/notice"
	"github.com/handoff/handoff/internal/publish"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/firewall"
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
			return withBroker(untilSignal(cmd.Context()), c,
				func(ctx context.Context, n *node, broker *jobs.Broker) error {
					w, err := n.newWorker(ctx, broker)
					if err != nil {
						return err
					}
					fmt.Fprintf(cmd.OutOrStdout(), "The worker is running, for up to %d tasks at once.\n",
						c.concurrency)
					return w.run(ctx)
				})
		},
	}
}

func (c config) requireServers(what string) error {
	if c.databaseURL == "" || c.redisURL == "" {
		return fmt.Errorf(
			"%s needs HANDOFF_DATABASE_URL and HANDOFF_REDIS_URL, because the embedded database and queue serve one process",
			what,
		)
	}
	return nil
}

type worker struct {
	*jobs.Worker
	workspaces   *workspace.Manager
	environments *environment.Keeper
	activity     *activity
}

func (n *node) newWorker(ctx context.Context, broker *jobs.Broker) (*worker, error) {
	workspaces, err := workspace.NewManager(n.DataDir, n.sandbox)
	if err != nil {
		return nil, err
	}
	// Temporary files, a deploy key among them, then go with the workspaces if this process is killed.
	if err := os.Setenv("TMPDIR", workspaces.Dir()); err != nil {
		return nil, err
	}
	workspaces.Launcher.Limits = n.limits
	keeper := &branch.Keeper{Store: n.Store, Settings: n.Settings, Workspaces: workspaces}
	wall, err := firewall.New(firewall.Options{Dir: workspaces.Dir()})
	if err != nil {
		return nil, err
	}
	environments := &environment.Keeper{
		Cache: prepared.Cache{
			Dir:      filepath.Join(n.DataDir, "prepared"),
			MaxBytes: n.preparedBytes,
		},
		Program: version,
		Salt:    n.secretKey,
	}
	triggers := n.services.NewReconciler(n.pollInterval)
	if err := n.Store.StartPolling(ctx); err != nil {
		return nil, err
	}
	// A task's own checks are polled regardless, or one lost delivery would leave it waiting for good.
	publisher := &publish.Publisher{
		Keeper:         keeper,
		PollInterval:   cmp.Or(n.pollInterval, defaultPollInterval),
		ChecksDeadline: n.checksDeadline,
	}
	host, _ := os.Hostname()
	id := host + "-" + rand.Text()[:6]
	busy := newActivity(id, n.concurrency)
	w := &worker{workspaces: workspaces, environments: environments, activity: busy, Worker: &jobs.Worker{
		Store:       n.Store,
		Broker:      broker,
		Concurrency: n.concurrency,
		Crowded:     crowded,
		Caps:        n.caps,
		LeaseTerm:   n.leaseTerm,
		Retention:   n.retention,
		Handlers: map[store.JobKind]jobs.Handler{
			store.SessionJob:    (&session.Runner{Keeper: keeper, Environments: environments, Firewall: wall, Labels: n.labels}).Run,
			store.SyncJob:       publisher.Run,
			store.OutageJob:     publisher.RunOutage,
			store.WebhookJob:    n.services.Webhooks.Run,
			store.LookJob:       triggers.RunLook,
			store.AutomationJob: n.services.Automations.RunAutomation,
			store.NoticeJob:     notice.Sender{Settings: n.Settings}.Run,
			store.PollJob:       triggers.RunPoll,
		},
		Status: func(ctx context.Context) store.Worker {
			status := store.Worker{
				ID: id, Host: host, Version: version, Labels: n.labels, Unsandboxed: n.sandbox == sandbox.None,
				Capacity: n.concurrency, Running: busy.tasks(),
			}
			if err := workspaces.Launcher.Ready(ctx); err != nil {
				status.Problem = fault.Explain(err)
			}
			return status
		},
	}}
	for kind, handler := range w.Handlers {
		w.Handlers[kind] = busy.observe(handler)
	}
	if status := w.Status(ctx); status.Problem != "" {
		slog.Error("no task will start: " + status.Problem)
	} else if status.Unsandboxed {
		slog.Warn("HANDOFF_SANDBOX=none: agents run with all of this process's rights, and can read its keys")
	}
	// Before the first page is served, so that it has the right banners.
	return w, w.Report(ctx)
}

func (w *worker) run(ctx context.Context) error {
	defer w.workspaces.Close()
	w.environments.Start()
	defer w.environments.Close()
	go w.activity.reportChanges(ctx, w.Report)
	return w.Run(ctx)
}
