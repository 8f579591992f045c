package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/jobs"
	"github.com/handoff/handoff/web"
)

func serveCommand() *cobra.Command {
	var noWorker bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the web pages, the API and a worker",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := loadConfig(os.Getenv)
			if err != nil {
				return err
			}
			if noWorker {
				if err := c.requireServers("--no-worker"); err != nil {
					return err
				}
			}
			return serve(untilSignal(cmd.Context()), c, !noWorker, cmd.OutOrStdout())
		},
	}
	command.Flags().BoolVar(&noWorker, "no-worker", false, "serve the web only, and leave tasks to `handoff worker`")
	return command
}

func serve(ctx context.Context, c config, withWorker bool, out io.Writer) error {
	listener, err := net.Listen("tcp", c.addr)
	if err != nil {
		return fmt.Errorf("%w; set HANDOFF_ADDR to use another address", err)
	}
	defer listener.Close()
	c.PublicURL = cmp.Or(c.PublicURL, urlFor(listener.Addr().String()))

	return withBroker(ctx, c, func(ctx context.Context, n *node, broker *jobs.Broker) error {
		if err := n.Settings.SetDefaultBudgets(ctx); err != nil {
			return err
		}
		if err := n.Settings.SaveAddress(ctx); err != nil {
			return err
		}
		link, err := n.services.Accounts.SignInLink(ctx)
		if err != nil {
			return err
		}
		handler := web.New(web.Options{
			Services:   n.services,
			AdminToken: c.adminToken,
			Demo:       c.demo,
			Version:    version,
			Limits:     c.requests,
			PingQueue:  broker.Ping,
		})
		group, ctx := errgroup.WithContext(ctx)
		if withWorker {
			w, err := newWorker(ctx, n, broker)
			if err != nil {
				return err
			}
			group.Go(func() error { return w.run(ctx) })
		} else if err := os.WriteFile(filepath.Join(c.DataDir, webOnlyFile), nil, 0o600); err != nil {
			slog.Warn("marking the data directory for handoff doctor failed", "error", err)
		}
		group.Go(func() error { return serveHTTP(ctx, listener, handler) })
		fmt.Fprintf(out,
			"Handoff is running at %s, with its data in %s.\nSign in (the link works once, for an hour): %s\n",
			c.PublicURL, c.DataDir, link)
		return group.Wait()
	})
}

// serveHTTP serves until ctx ends, and then gives open requests a few seconds to finish.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    web.MaxHeaderBytes,
		// This ends the live streams at shutdown, which would otherwise never finish.
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

// withBroker opens the node and the queue's broker, and runs body. Meanwhile it exchanges notices with the other nodes,
// and serves metrics if they have an address.
func withBroker(ctx context.Context, c config, body func(context.Context, *node, *jobs.Broker) error) error {
	c.log.start()
	// This comes first, because the database does not open on a full disk.
	if err := git.RemovePartialPacks(c.DataDir); err != nil {
		slog.Warn("removing partial packs failed", "error", err)
	}
	n, err := openNode(ctx, c)
	if err != nil {
		return err
	}
	defer n.Store.Close()
	letContainersRead()
	n.Store.Moved = logMove
	broker, err := jobs.OpenBroker(ctx, c.redisURL)
	if err != nil {
		return err
	}
	defer broker.Close()

	// The background work outlives ctx, so that body still has it while shutting down.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var group errgroup.Group
	if c.metricsAddr != "" {
		listener, err := net.Listen("tcp", c.metricsAddr)
		if err != nil {
			return fmt.Errorf("%w; set HANDOFF_METRICS_ADDR to use another address", err)
		}
		slog.Info("serving metrics and probes", "address", listener.Addr().String())
		group.Go(func() error { return serveHTTP(background, listener, web.Monitor(n.Store, broker.Ping)) })
	}
	group.Go(func() error {
		broker.ShareNotices(background, n.Store.Hub)
		return nil
	})
	go n.services.Access.ForgetWithOtherNodes(background)
	if c.PublicURL == "" {
		go n.Settings.FollowAddress(background)
	}
	err = body(ctx, n, broker)
	stop()
	backgroundErr := group.Wait()
	if err != nil {
		return err
	}
	return backgroundErr
}

// letContainersRead sets the umask, because a container's users must be able to read what is mounted for them. That
// includes the git objects that a web node fetches. The directories above keep everyone else out.
func letContainersRead() { syscall.Umask(0o022) }
