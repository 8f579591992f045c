package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// oldestGit is the first that can be told to ignore the user's configuration.
var oldestGit = []int{2, 32}

func examineGit(ctx context.Context) finding {
	fix := fmt.Sprintf("Install git %d.%d or later: sudo apt-get install git.", oldestGit[0], oldestGit[1])
	output, err := exec.CommandContext(ctx, "git", "version").Output()
	if err != nil {
		return broken("git", fmt.Errorf("running git: %w", err), fix)
	}
	said := strings.TrimSpace(string(output))
	number := make([]int, 2)
	if _, err := fmt.Sscanf(said, "git version %d.%d", &number[0], &number[1]); err != nil ||
		slices.Compare(number, oldestGit) < 0 {
		return broken("git", fmt.Errorf("%s is too old", said), fix)
	}
	return healthy("git", said)
}

func (p *patient) examineSandbox(ctx context.Context) finding {
	const fix = "Check that TMPDIR is a directory that this user can write to."
	launcher := &sandbox.Launcher{Mode: p.sandbox, Hidden: []string{p.DataDir}}
	if err := launcher.Ready(ctx); err != nil {
		return broken("sandbox", err, fix)
	}
	if p.sandbox == sandbox.None {
		return doubtful("sandbox", "none: agents run with all of the worker's rights, and can read its keys",
			"Unset HANDOFF_SANDBOX.")
	}
	mounts, err := mountsIn(ctx, launcher)
	if err != nil {
		return broken("sandbox", fmt.Errorf("listing the sandbox's mounts: %w", err), fix)
	}
	return healthy("sandbox", "bubblewrap starts, with these mounts beside a task's git data:", mounts...)
}

// mountsIn asks the kernel from inside a sandbox, so the list is what an agent gets.
func mountsIn(ctx context.Context, launcher *sandbox.Launcher) (mounts []string, err error) {
	dir, err := os.MkdirTemp("", "handoff-doctor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	box, err := launcher.Start(
		sandbox.Spec{Work: sandbox.Mount{Host: dir, Inside: sandbox.WorkDir, Writable: true}, Scratch: dir},
	)
	if err != nil {
		return nil, err
	}
	defer box.Close()
	var table strings.Builder
	exit, err := box.Run(ctx, sandbox.Command{Args: []string{"cat", "/proc/self/mounts"}}, &table)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("exit code %d: %s", exit.Code, exit.Stderr)
	}
	for line := range strings.Lines(table.String()) {
		var source, path, kind, options string
		if _, err := fmt.Sscan(line, &source, &path, &kind,
			&options); err == nil && !strings.HasPrefix(path, "/dev/") &&
			!strings.HasPrefix(path, "/proc/") {
			access, _, _ := strings.Cut(options, ",")
			mounts = append(mounts, fmt.Sprintf("%s %s (%s)", access, path, kind))
		}
	}
	return mounts, err
}
