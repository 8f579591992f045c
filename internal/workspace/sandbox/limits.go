package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const limitsVariable = "HANDOFF_LIMITS"

// Limits are the resource limits of each sandbox, beside those of its task. Zero means no limit.
type Limits struct {
	// Processes counts threads too.
	Processes uint64
	// MemoryBytes is for each process.
	MemoryBytes uint64
}

func (l Limits) variable() string {
	return fmt.Sprint(limitsVariable, "=", l.Processes, " ", l.MemoryBytes)
}

// applyLimits sets the executor's own resource limits. Its commands inherit them, and cannot raise them.
func applyLimits() error {
	var limits Limits
	if _, err := fmt.Sscan(os.Getenv(limitsVariable), &limits.Processes, &limits.MemoryBytes); err != nil {
		return nil //nolint:nilerr // With no sandbox there are none.
	}
	// The file cannot be opened once the executor has protected its memory.
	oomScore.file, _ = os.OpenFile("/proc/self/oom_score_adj", os.O_WRONLY, 0)
	_, _ = oomScore.file.WriteString(executorScore)
	return errors.Join(os.Unsetenv(limitsVariable), lower(unix.RLIMIT_NPROC, limits.Processes),
		lower(unix.RLIMIT_DATA, limits.MemoryBytes))
}

func lower(resource int, to uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil || to == 0 {
		return err
	}
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: min(limit.Cur, to), Max: min(limit.Max, to)})
}

// When memory runs out, the kernel should end a command first, then an executor, and the worker last.
const commandScore, executorScore = "1000", "300"

// oomScore is how readily the kernel ends this process when memory runs out. Its file is nil outside a sandbox.
var oomScore struct {
	sync.Mutex
	file *os.File
}

// StartCommand is how an executor starts a command, so that the executor survives it. The command inherits its score,
// because its first children could start before the score was set.
func StartCommand(cmd *exec.Cmd) error {
	keepSpareThreads()
	oomScore.Lock()
	defer oomScore.Unlock()
	_, _ = oomScore.file.WriteString(commandScore)
	err := cmd.Start()
	_, _ = oomScore.file.WriteString(executorScore)
	return err
}

// keepSpareThreads makes threads while there is room for them. Go ends a program that is refused a new thread, as it
// is while a command has used up the task's processes. It keeps idle threads for good.
var keepSpareThreads = sync.OnceFunc(func() {
	const threads = 8
	var held sync.WaitGroup
	held.Add(threads)
	for range threads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			held.Done()
			held.Wait()
		}()
	}
})

// sizeTmpfs bounds a container's /dev/shm and /tmp, unless size is 0.
func sizeTmpfs(mounts []specs.Mount, size int64) []specs.Mount {
	for i, mount := range mounts {
		if size > 0 && mount.Type == "tmpfs" && (mount.Destination == "/dev/shm" || mount.Destination == "/tmp") {
			mounts[i].Options = append(slices.Clone(mount.Options), fmt.Sprint("size=", size))
		}
	}
	return mounts
}

// canSizeTmpfs reports whether bubblewrap has --size, which came with version 0.7.
var canSizeTmpfs = sync.OnceValue(func() bool {
	help, _ := exec.Command("bwrap", "--help").Output()
	return bytes.Contains(help, []byte("--size"))
})

// sharedMemoryArgs give bubblewrap a /dev/shm of some size, unless that is 0.
func sharedMemoryArgs(size int64) []string {
	if size == 0 || !canSizeTmpfs() {
		return nil
	}
	return []string{"--size", strconv.FormatInt(size, 10), "--tmpfs", "/dev/shm"}
}
