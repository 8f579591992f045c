// Package git runs git on the worker's host. It touches only bare mirrors and remotes, never a work
// tree: git obeys the configuration that it finds in one.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// inherited is all of the worker's environment that git sees.
var inherited = []string{
	"PATH", "HOME", "TMPDIR", "SSH_AUTH_SOCK", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"HTTPS_PROXY", "https_proxy", "http_proxy", "NO_PROXY", "no_proxy",
}

var baseConfig = [][2]string{
	{"core.hooksPath", os.DevNull},
	{"core.quotePath", "false"},
	// A power cut must not leave empty objects, which git would never fetch again.
	{"core.fsync", "loose-object"},
	{"core.fsyncMethod", "batch"},
	{"credential.helper", ""},
	{"maintenance.auto", "false"},
	// Checkpoints have no refs, and sandboxes read the mirror's objects, so only Prune may delete objects.
	{"gc.pruneExpire", "never"},
	{"gc.cruftPacks", "true"},
	{"gc.autoDetach", "false"},
	{"http.lowSpeedLimit", "1"},
	{"http.lowSpeedTime", "120"},
}

type command struct {
	dir    string
	config [][2]string
	env    []string
	stdin  []byte
	// input, if set, is read instead of stdin.
	input *os.File
	// stdout, if set, takes the output instead of run's result.
	stdout io.Writer
}

// commandError is a git command that failed.
type commandError struct {
	verb   string
	output string
	err    error
}

func (e *commandError) Error() string {
	if e.output == "" {
		return fmt.Sprintf("git %s: %v", e.verb, e.err)
	}
	return fmt.Sprintf("git %s: %s", e.verb, e.output)
}

func (e *commandError) Unwrap() error { return e.err }

// ExitedWith reports whether err comes from a git command that ended with the exit code.
func ExitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}

// splitNUL splits what git lists with -z.
func splitNUL(listing string) []string {
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 })
}

func (c command) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = "/"
	cmd.Env = append([]string{
		"LC_ALL=C", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_ALLOW_PROTOCOL=file:http:https:ssh",
	}, c.env...)
	if c.dir != "" {
		cmd.Env = append(cmd.Env, "GIT_DIR="+c.dir)
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	config := append(append([][2]string{}, baseConfig...), c.config...)
	cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(config)))
	for i, pair := range config {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, pair[0]),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, pair[1]))
	}

	var stdout, stderr bytes.Buffer
	cmd.Stdin = bytes.NewReader(c.stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if c.input != nil {
		cmd.Stdin = c.input
	}
	if c.stdout != nil {
		cmd.Stdout = c.stdout
	}
	// A session has no terminal for ssh to ask on. SIGTERM lets git remove its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return "", fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
		}
		return stdout.String(), &commandError{args[0], strings.TrimSpace(stderr.String()), err}
	}
	return strings.TrimSpace(stdout.String()), nil
}

var (
	objectID = lazyregexp.New(`^[0-9a-f]{40}$`)
	// What git check-ref-format refuses, and a leading dash.
	badBranch = lazyregexp.New(
		`^[-/.]|[/.]$|\.\.|//|/\.|\.lock(/|$)|@\{|^@$|^HEAD$|[\x00-\x20\x7f~^:?*\[\\\x{FFFD}]`,
	)
)

// IsObjectID reports whether text is a full object name.
func IsObjectID(text string) bool { return objectID.MatchString(text) }

// IsBranchName reports whether git takes name as a branch, and as nothing else.
func IsBranchName(name string) bool {
	return name != "" && len(name) <= 255 && !badBranch.MatchString(name)
}
