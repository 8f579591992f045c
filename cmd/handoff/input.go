package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/handoff/handoff/internal/untrusted"
)

// maxPipedPrompt is about what the largest context windows hold.
const maxPipedPrompt = 4 << 20

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// canAsk reports whether a person would see a question and could answer it.
func canAsk() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// confirm asks a yes-or-no question. It has no default, so that a stray Enter decides nothing. flags names the flags
// that answer without asking, for the error message.
func confirm(ctx context.Context, question, flags string) (bool, error) {
	for lines := bufio.NewReader(os.Stdin); ; {
		fmt.Fprint(os.Stderr, untrusted.ForTerminal(question), " [y/n] ")
		line, err := unlessInterrupted(ctx, func() (string, error) { return lines.ReadString('\n') })
		if err != nil {
			return false, misuse("no answer came; give %s", flags)
		}
		if word := strings.ToLower(strings.TrimSpace(line)); slices.Contains([]string{"y", "yes", "n", "no"}, word) {
			return word[0] == 'y', nil
		}
	}
}

// readText returns a prompt or a message for the agent, from the arguments, a file or standard input. what names it in
// errors.
func readText(ctx context.Context, what string, words []string, file string) (string, error) {
	text, err := readOptionalText(ctx, what, words, file)
	if err == nil && text == "" {
		return "", misuse("the %s is empty; give one as an argument, with --from-file, or on standard input", what)
	}
	return text, err
}

// readOptionalText is readText for a text that may be empty.
func readOptionalText(ctx context.Context, what string, words []string, file string) (text string, err error) {
	text = strings.Join(words, " ")
	switch {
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
		return "", nil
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
		return "", fmt.Errorf("it is over %d MiB; put long material in a file, and name the file", maxPipedPrompt>>20)
	}
	return string(content), err
}

// unlessInterrupted runs a blocking read, which cannot itself be cancelled, and returns early if ctx ends.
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
