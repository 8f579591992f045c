package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/handoff/handoff/internal/client"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/local"
	"github.com/handoff/handoff/internal/untrusted"
)

// The exit codes of `delegate` and `task`, beside 0 and errReported.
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

// asClient makes a command one that calls the server, with --json and the exit codes.
func asClient(command *cobra.Command, run func(ctx context.Context, c *console, args []string) error) *cobra.Command {
	c, checkArgs := &console{}, command.Args
	command.Long = command.Short + ".\n\n" + clientHelp
	command.Flags().BoolVar(&c.json, "json", false, "print what the API answers, as JSON")
	command.SetFlagErrorFunc(reportMisuse)
	command.Args = func(cmd *cobra.Command, args []string) error { return reportMisuse(cmd, checkArgs(cmd, args)) }
	command.RunE = func(cmd *cobra.Command, args []string) (err error) {
		env := &variables{lookup: os.Getenv}
		ctx := untilSignal(cmd.Context())
		if c.Client, err = client.New(env.text("HANDOFF_URL"), env.text("HANDOFF_TOKEN")); err == nil {
			err = run(ctx, c, args)
		}
		return report(ctx, err)
	}
	return command
}

func reportMisuse(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return report(cmd.Context(), misuse("%w; see %s --help", err, cmd.CommandPath()))
}

// report prints an error, which may quote the server or git, and returns its exit code.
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

// say prints a result, and note a remark. No other function of these commands prints text.
func say(text string)  { fmt.Fprintln(os.Stdout, local.Printable(text)) }
func note(text string) { fmt.Fprintln(os.Stderr, local.Printable(text)) }

// sayJSON prints one line. It also escapes the control characters that JSON allows as they are.
func sayJSON(value any) {
	encoded, _ := json.Marshal(value) // It was all decoded from JSON.
	var line strings.Builder
	for _, r := range string(encoded) {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	fmt.Fprintln(os.Stdout, strings.ReplaceAll(line.String(), "##[", `#\u0023[`))
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// readText returns what is meant for the agent: the words, a file's content, or what is piped in.
func readText(ctx context.Context, what string, words []string, file string) (text string, err error) {
	switch text = strings.Join(words, " "); {
	case file != "" && len(words) > 0:
		return "", misuse("give the %s as an argument or with --from-file, not both", what)
	case file != "" && file != "-":
		text, err = unlessInterrupted(ctx, func() (string, error) { return readLimitedFile(file) })
	case file == "-" || text == "-" || len(words) == 0 && !isTerminal(os.Stdin):
		text, err = unlessInterrupted(ctx, func() (string, error) { return readLimited(os.Stdin) })
	}
	switch {
	case err != nil:
		return "", misuse("reading the %s: %w", what, err)
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return "", misuse("the %s is binary or UTF-16; save it as UTF-8", what)
	case strings.TrimSpace(untrusted.Visible(text)) == "":
		return "", misuse("the %s is empty; give one as an argument, with --from-file, or on standard input", what)
	}
	return strings.TrimSpace(text), nil
}

func readLimitedFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readLimited(file)
}

func readLimited(from io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(from, maxPipedPrompt+1))
	if len(content) > maxPipedPrompt {
		return "", fmt.Errorf("it is over %d MiB", maxPipedPrompt>>20)
	}
	return string(content), err
}

// unlessInterrupted lets a signal end the wait for input, which cannot itself be cancelled.
func unlessInterrupted(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
