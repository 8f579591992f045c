package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/session/executor"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/lfs"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
)

// sandboxCommands are the programs that a worker starts in and around sandboxes. People never run them.
func sandboxCommands() []*cobra.Command {
	hidden := func(name string, count cobra.PositionalArgs, run func(args []string) error) *cobra.Command {
		return &cobra.Command{
			Use:    name,
			Hidden: true,
			Args:   count,
			// The options of sudo are its own.
			DisableFlagParsing: true,
			RunE:               func(_ *cobra.Command, args []string) error { return run(args) },
		}
	}
	return []*cobra.Command{
		hidden(sandbox.ExecutorCommand, cobra.NoArgs, func([]string) error { return executor.Serve() }),
		hidden(sandbox.HolderCommand, cobra.NoArgs, func([]string) error { return sandbox.Hold() }),
		hidden(guest.InitCommand, cobra.ExactArgs(1), func(args []string) error { return guest.Init(args[0]) }),
		hidden(guest.SudoCommand, cobra.ArbitraryArgs, guest.Sudo),
		hidden(images.UnpackCommand, cobra.ExactArgs(1), func(args []string) error { return images.Unpack(args[0]) }),
		hidden(lfs.FilterCommand, cobra.MinimumNArgs(1),
			func(dirs []string) error { return lfs.Filter(os.Stdin, os.Stdout, dirs) }),
	}
}
