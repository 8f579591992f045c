package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// oldestGit is the first version of git that can merge without a work tree.
var oldestGit = []int{2, 38}

func checkGit(ctx context.Context) finding {
	fix := fmt.Sprintf("Install git %d.%d or later: sudo apt-get install git.", oldestGit[0], oldestGit[1])
	output, err := exec.CommandContext(ctx, "git", "version").Output()
	if err != nil {
		return failedFinding("git", fmt.Errorf("running git: %w", err), fix)
	}
	reported := strings.TrimSpace(string(output))
	number := make([]int, 2)
	_, err = fmt.Sscanf(reported, "git version %d.%d", &number[0], &number[1])
	if err != nil || slices.Compare(number, oldestGit) < 0 {
		return failedFinding("git", fmt.Errorf("%s is too old", reported), fix)
	}
	return okFinding("git", reported)
}

func (inst *installation) checkSandbox(ctx context.Context) finding {
	const fix = "Check that TMPDIR is a directory that this user can write to."
	launcher := &sandbox.Launcher{Mode: inst.sandbox, Hidden: []string{inst.DataDir}}
	if err := launcher.Ready(ctx); err != nil {
		return failedFinding("sandbox", err, fix)
	}
	if inst.sandbox == sandbox.None {
		return warningFinding("sandbox", "none: agents run with all of the worker's rights, and can read its keys",
			"Unset HANDOFF_SANDBOX.")
	}
	mounts, err := mountsIn(ctx, launcher)
	if err != nil {
		return failedFinding("sandbox", fmt.Errorf("listing the sandbox's mounts: %w", err), fix)
	}
	return okFinding("sandbox", "bubblewrap starts, with these mounts beside a task's git data:", mounts...)
}

// checkContainers only warns, because a worker without them still runs tasks.
func (inst *installation) checkContainers(context.Context) finding {
	const name = "images"
	if inst.sandbox == sandbox.None {
		return warningFinding(name, "tasks do not run in images, because there is no sandbox", "Unset HANDOFF_SANDBOX.")
	}
	if err := new(sandbox.Launcher).ContainersReady(); err != nil {
		problem := "images are read-only, with no sudo and no services: " + err.Error()
		return warningFinding(name, problem, fault.Of(err).Fix)
	}
	return okFinding(name, "containers start, so a task in an image has sudo")
}

// mountsIn lists the mounts from inside a real sandbox, so that the list is exactly what an agent gets.
func mountsIn(ctx context.Context, launcher *sandbox.Launcher) (mounts []string, err error) {
	dir, err := os.MkdirTemp("", "handoff-doctor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	work := sandbox.Mount{Host: dir, Inside: sandbox.WorkDir, Writable: true}
	box, err := launcher.Start(sandbox.Spec{Work: work, Scratch: dir})
	if err != nil {
		return nil, err
	}
	defer box.Close()
	var table strings.Builder
	exit, err := box.Run(ctx, sandbox.Command{Args: []string{"cat", "/proc/self/mounts"}}, &table)
	if err != nil {
		return nil, err
	}
	if exit.Code != 0 {
		return nil, fmt.Errorf("exit code %d: %s", exit.Code, exit.Stderr)
	}
	for line := range strings.Lines(table.String()) {
		var source, path, kind, options string
		_, err := fmt.Sscan(line, &source, &path, &kind, &options)
		if err != nil || strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/") {
			continue
		}
		access, _, _ := strings.Cut(options, ",")
		mounts = append(mounts, fmt.Sprintf("%s %s (%s)", access, path, kind))
	}
	return mounts, nil
}
