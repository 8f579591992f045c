package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/cmd/handoff/client"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/local"
)

// The exit codes of `delegate` and `task`, in addition to 0 and errReported.
const (
	exitUsage        exitCode = 2
	exitNeedsPerson  exitCode = 3
	exitUnauthorized exitCode = 4
	exitInterrupted  exitCode = 130
)

const clientHelp = "The server is HANDOFF_URL, and HANDOFF_TOKEN is an API token for it.\n" +
	"Exit codes: 0 done, 1 failed, 2 usage, 3 with --exit-status, 4 no valid token, 130 interrupted."

// usageError is a mistake in the command line.
type usageError struct{ error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// console is one command's connection to the server, and its output.
type console struct {
	*client.Client
	json bool
}

// asClient sets up a command that calls the server. It adds --json, connects, and maps errors to exit codes.
func asClient(command *cobra.Command, run func(ctx context.Context, c *console, args []string) error) *cobra.Command {
	c := &console{}
	checkArgs := command.Args
	command.Long = command.Short + ".\n\n" + clientHelp
	command.Flags().BoolVar(&c.json, "json", false, "print what the API answers, as JSON")
	command.SetFlagErrorFunc(reportMisuse)
	command.Args = func(cmd *cobra.Command, args []string) error { return reportMisuse(cmd, checkArgs(cmd, args)) }
	command.RunE = func(cmd *cobra.Command, args []string) (err error) {
		env := &variables{lookup: os.Getenv}
		ctx := untilSignal(cmd.Context())
		c.Client, err = client.New(env.text("HANDOFF_URL"), env.text("HANDOFF_TOKEN"))
		if err != nil {
			return report(ctx, err)
		}
		return report(ctx, run(ctx, c, args))
	}
	return command
}

func reportMisuse(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return report(cmd.Context(), misuse("%w; see %s --help", err, cmd.CommandPath()))
}

// report prints an error and returns its exit code. It prints through note, because the error may quote untrusted text
// from the server or git.
func report(ctx context.Context, err error) error {
	if _, reported := errors.AsType[exitCode](err); reported || err == nil {
		return err
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	note("handoff: " + fault.Explain(err))
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	if errors.Is(err, client.ErrUnauthorized) {
		return exitUnauthorized
	}
	return errReported
}

// say prints a result on standard output, and note prints a remark on standard error. The client commands print all
// text through these two, which make it safe for a terminal.
func say(text string)  { fmt.Fprintln(os.Stdout, local.Printable(text)) }
func note(text string) { fmt.Fprintln(os.Stderr, local.Printable(text)) }

// sayJSON prints a value as one line of JSON.
func sayJSON(value any) {
	encoded, _ := json.Marshal(value) // This cannot fail for the plain types that the commands print.
	fmt.Fprintln(os.Stdout, local.PrintableJSON(string(encoded)))
}
