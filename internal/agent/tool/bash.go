package tool

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	defaultWait = time.Minute
	maxWait     = 10 * time.Minute
	// streamInterval gathers a chatty command's output into few events.
	streamInterval = 100 * time.Millisecond
)

// unattended keeps programs from waiting for a person.
var unattended = []string{
	"PAGER=cat", "GIT_PAGER=cat", "EDITOR=true", "VISUAL=true", "GIT_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0", "DEBIAN_FRONTEND=noninteractive",
}

func (l *Local) environment() []string {
	return slices.Concat(l.opts.Env, unattended, []string{l.mark})
}

func (l *Local) bash(in invocation) (string, error) {
	var args struct {
		Command string   `json:"command"`
		ID      string   `json:"shellId"`
		Mode    string   `json:"mode"`
		Wait    *float64 `json:"initial_wait"`
	}
	if err := in.decode(&args); err != nil {
		return "", err
	}
	if strings.TrimSpace(args.Command) == "" {
		return "", missing("command")
	}
	wait := defaultWait
	switch args.Mode {
	case "", "sync":
	case "async":
		wait = 0
	default:
		return "", errors.New("mode must be sync or async")
	}
	sh, err := l.shells.start(args.ID, func() (*shell, error) {
		return l.startShell(args.Command)
	})
	if err != nil {
		return "", err
	}
	return l.await(in, sh, waitOr(args.Wait, wait))
}

type shellArguments struct {
	ID    string   `json:"shellId"`
	Delay *float64 `json:"delay"`
}

func (l *Local) shellFor(in invocation) (*shell, shellArguments, error) {
	var args shellArguments
	if err := in.decode(&args); err != nil {
		return nil, args, err
	}
	sh, err := l.shells.find(args.ID)
	return sh, args, err
}

func (l *Local) readBash(in invocation) (string, error) {
	sh, args, err := l.shellFor(in)
	if err != nil {
		return "", err
	}
	return l.await(in, sh, waitOr(args.Delay, defaultWait))
}

func (l *Local) stopBash(in invocation) (string, error) {
	sh, _, err := l.shellFor(in)
	if err != nil {
		return "", err
	}
	sh.stop()
	l.shells.forget(sh)
	return sh.output.takeUnread() + "[Stopped.]", nil
}

func (l *Local) listBash(invocation) (string, error) {
	var lines []string
	for _, sh := range l.shells.all() {
		state := "running"
		if sh.hasFinished() {
			state = sh.status
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %.200s", sh.id, state, plainSpacing(sh.command)))
	}
	if len(lines) == 0 {
		return "No command is running.", nil
	}
	return strings.Join(lines, "\n"), nil
}

func waitOr(seconds *float64, fallback time.Duration) time.Duration {
	if seconds == nil {
		return fallback
	}
	return time.Duration(max(0, min(*seconds, maxWait.Seconds())) * float64(time.Second))
}

// await streams a command's output until it ends or wait is over, and reports on it.
func (l *Local) await(in invocation, sh *shell, wait time.Duration) (string, error) {
	stream := func() {
		if chunk := sh.output.takeLive(); chunk != "" && in.onOutput != nil {
			in.onOutput(chunk)
		}
	}
	ticker := time.NewTicker(streamInterval)
	timeout := time.After(wait)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			stream()
			continue
		case <-in.ctx.Done():
			sh.kill()
			l.shells.forget(sh)
			return "", in.ctx.Err()
		case <-sh.finished:
		case <-timeout:
		}
		stream()
		return l.report(sh)
	}
}

func (l *Local) report(sh *shell) (string, error) {
	// Check this before taking the output, so that a finished command's output is complete.
	finished := sh.hasFinished()
	text := sh.output.takeUnread()
	switch {
	case !finished:
		return fmt.Sprintf("%s[Still running after %s as shellId %q. Wait with read_bash, or end it with stop_bash.]",
			text, time.Since(sh.started).Round(time.Second), sh.id), nil
	case len(sh.processes()) > 0:
		text += fmt.Sprintf("[%s; background processes go on as shellId %q]", sh.status, sh.id)
	default:
		text += "[" + sh.status + "]"
		l.shells.forget(sh)
	}
	if !sh.succeeded {
		return "", errors.New(text)
	}
	return text, nil
}
