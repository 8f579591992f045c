// Command handoff hands tasks to a coding agent and brings back draft pull requests.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/fault"
)

// exitCode is returned by a command that has already printed its own message. main only exits with the code.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

const errReported exitCode = 1

func main() {
	root := rootCommand()
	// Flags with no command mean `run` or `sdk`, so that this binary can replace `copilot` in scripts.
	args := os.Args[1:]
	rootFlags := []string{"-h", "--help", "-v", "--version"}
	if len(args) > 0 && strings.HasPrefix(args[0], "-") && !slices.Contains(rootFlags, args[0]) {
		root.SetArgs(append([]string{commandFor(args)}, args...))
	}
	err := root.Execute()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "handoff:", fault.Explain(err))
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
	root.AddCommand(delegateCommand(), taskCommand(), runCommand(), rewindCommand(), sdkCommand(), checkCommand(),
		serveCommand(), workerCommand(), doctorCommand(), auditCommand(),
		evalCommand(), backupCommand(), restoreCommand(), loginLinkCommand())
	root.AddCommand(sandboxCommands()...)
	root.InitDefaultCompletionCmd()
	root.SetHelpCommand(helpCommand())
	for _, command := range root.Commands() {
		if command.HasSubCommands() {
			refuseUnknownSubcommands(command)
		}
	}
	return root
}

// refuseUnknownSubcommands is for a command that only groups others. Cobra would print its help and report success.
func refuseUnknownSubcommands(group *cobra.Command) {
	group.Args = func(cmd *cobra.Command, args []string) error { return reportMisuse(cmd, cobra.NoArgs(cmd, args)) }
	group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

// helpCommand replaces Cobra's, which reports success for an unknown command.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Describe a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return reportMisuse(cmd.Root(), fmt.Errorf("unknown command %q", strings.Join(args, " ")))
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// untilSignal returns a context that ends at the first SIGINT, SIGTERM or SIGHUP. A second one kills the process.
func untilSignal(ctx context.Context) context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, stop)
	return ctx
}
