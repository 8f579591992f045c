// Command handoff hands tasks to a coding agent and brings back draft pull requests.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// version is set when linking.
var version = "dev"

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("reported")

func main() {
	if err := rootCommand().Execute(); err != nil {
		if !errors.Is(err, errReported) {
			fmt.Fprintln(os.Stderr, "handoff:", fault.Explain(err))
		}
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "handoff",
		Short:         "Hand a task to a coding agent; get back a draft pull request or a request for help",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(serveCommand(), workerCommand(), loginLinkCommand(), &cobra.Command{
		Use:    sandbox.ExecutorCommand,
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return session.ServeExecutor() },
	})
	return root
}

// untilSignal returns a context that ends at the first SIGINT or SIGTERM. A second one kills the process.
func untilSignal(ctx context.Context) context.Context {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}
