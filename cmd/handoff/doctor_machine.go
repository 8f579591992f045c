package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace"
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

// webOnlyFile marks the data directory of `handoff serve --no-worker`, whose machine needs no sandbox.
const webOnlyFile = "web-only"

// forWorkers skips a check where only a web node has used the data directory.
func (inst *installation) forWorkers(name string, check func(context.Context) finding) func(context.Context) finding {
	_, noMark := os.Stat(filepath.Join(inst.DataDir, webOnlyFile))
	_, noWorkspaces := os.Stat(workspace.DirIn(inst.DataDir))
	if noMark != nil || noWorkspaces == nil {
		return check
	}
	return func(context.Context) finding {
		return finding{Name: name, Status: "skipped", Message: "no worker runs here; run handoff doctor on a worker"}
	}
}

// withLauncher runs a check with a launcher that works on the data directory's filesystem, as a worker's does.
func (inst *installation) withLauncher(name string, check func(*sandbox.Launcher) finding) finding {
	dir, err := os.MkdirTemp(nearestDir(inst.DataDir), "handoff-doctor-")
	if err != nil {
		return failedFinding(name, err, fixDataDir)
	}
	defer os.RemoveAll(dir)
	return check(&sandbox.Launcher{Mode: inst.sandbox, Hidden: []string{inst.DataDir}, Dir: dir})
}

func (inst *installation) checkSandbox(ctx context.Context) finding {
	return inst.withLauncher("sandbox", func(launcher *sandbox.Launcher) finding { return trySandbox(ctx, launcher) })
}

func trySandbox(ctx context.Context, launcher *sandbox.Launcher) finding {
	if err := launcher.Ready(ctx); err != nil {
		return failedFinding("sandbox", err, fixDataDir)
	}
	// This lists the mounts from inside, so that the list is exactly what an agent gets.
	const script = `echo 'cat /proc/self/mounts' >mounts && chmod +x mounts && ./mounts`
	const cannotExecute = 126
	var table strings.Builder
	exit, err := launcher.Try(ctx, script, &table)
	switch {
	case err != nil:
		return failedFinding("sandbox", err, fixDataDir)
	case exit.Code == cannotExecute:
		return failedFinding("sandbox", errors.New("programs in the data directory cannot be run"),
			"Mount its filesystem without noexec, or set HANDOFF_DATA_DIR to another.")
	}
	if launcher.Mode == sandbox.None {
		return warningFinding("sandbox", "none: agents run with all of the worker's rights, and can read its keys",
			"Unset HANDOFF_SANDBOX.")
	}
	if exit.Code != 0 {
		return failedFinding("sandbox", fmt.Errorf("running a script in the sandbox: %s", exit.Stderr), fixDataDir)
	}
	return okFinding("sandbox", "bubblewrap starts, with these mounts beside a task's git data:",
		describeMounts(table.String())...)
}

// checkContainers only warns, because a worker without them still runs tasks.
func (inst *installation) checkContainers(context.Context) finding {
	const name = "images"
	if inst.sandbox == sandbox.None {
		return warningFinding(name, "tasks do not run in images, because there is no sandbox", "Unset HANDOFF_SANDBOX.")
	}
	return inst.withLauncher(name, func(launcher *sandbox.Launcher) finding {
		if err := launcher.ContainersReady(); err != nil {
			problem := "images are read-only, with no sudo and no services: " + err.Error()
			return warningFinding(name, problem, fault.Of(err).Fix)
		}
		return okFinding(name, "containers start, so a task in an image has sudo")
	})
}

// describeMounts shortens the kernel's table of mounts.
func describeMounts(table string) (mounts []string) {
	for line := range strings.Lines(table) {
		var source, path, kind, options string
		_, err := fmt.Sscan(line, &source, &path, &kind, &options)
		if err != nil || strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/") {
			continue
		}
		access, _, _ := strings.Cut(options, ",")
		mounts = append(mounts, fmt.Sprintf("%s %s (%s)", access, path, kind))
	}
	return mounts
}
