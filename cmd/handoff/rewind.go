package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/local"
)

func rewindCommand() *cobra.Command {
	var o local.RewindOptions
	var yes bool
	var recoverTo string
	command := &cobra.Command{
		Use:   "rewind --before-turn N",
		Short: "Rewind the last run in this directory",
		Long: "Take the last run in this directory back to before a turn: its conversation, " +
			"and the files that the agent changed.\n" +
			"Files that you changed since are skipped. Go on with: handoff run --continue",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if !o.Undo && !o.List && recoverTo == "" && o.BeforeTurn < 1 {
				return errors.New("give --before-turn with a turn from 1 on, or --undo; --list shows the turns")
			}
			o.Dir, err = directory(o.Dir)
			if err != nil {
				return fmt.Errorf("-C: %w", err)
			}
			o.DataDir, err = dataDir(&variables{lookup: os.Getenv})
			if err != nil {
				return err
			}
			if !yes && !o.JSON && canAsk() {
				o.Terminal = os.Stdin
			}
			o.Stdout = os.Stdout
			o.Stderr = os.Stderr
			if recoverTo != "" {
				return local.Recover(untilSignal(cmd.Context()), o.Options, recoverTo)
			}
			return local.Rewind(untilSignal(cmd.Context()), o)
		},
	}
	flags := command.Flags()
	flags.IntVar(&o.BeforeTurn, "before-turn", 0, "go back to just before this turn")
	flags.BoolVar(&o.ConversationOnly, "conversation-only", false, "leave the files as they are")
	flags.BoolVar(&o.DryRun, "dry-run", false, "show the diffs and change nothing")
	flags.BoolVar(&o.Undo, "undo", false, "take back the last rewind")
	flags.StringVar(&recoverTo, "recover", "", "copy every file that a rewind or an undo replaced to this new `folder`")
	flags.BoolVar(&o.List, "list", false, "list the turns")
	flags.BoolVar(&o.JSON, "json", false, "print JSON, and do not ask")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask on a terminal")
	flags.StringVar(&o.Resume, "session", "", "a session's ID or its start, instead of the newest")
	flags.StringVarP(&o.Dir, "directory", "C", ".", "the directory of the run")
	command.MarkFlagsMutuallyExclusive("before-turn", "undo", "list", "recover")
	command.MarkFlagsMutuallyExclusive("conversation-only", "undo", "list", "recover")
	command.MarkFlagsMutuallyExclusive("recover", "dry-run")
	command.MarkFlagsMutuallyExclusive("recover", "session")
	return command
}
