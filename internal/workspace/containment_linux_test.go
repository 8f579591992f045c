package workspace_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

const workersKey = "canary-in-the-worker"

// strongest wraps a script so that it runs with the most rights that the agent can get.
func (r *rig) strongest(script string) string {
	if !r.HasRoot() {
		return script
	}
	return "sudo bash -ec '" + strings.ReplaceAll(script, "'", `'\''`) + "'"
}

func (r *rig) refuses(script string) {
	r.t.Helper()
	output, succeeded := r.try(r.strongest(script))
	assert.False(r.t, succeeded, "%s: %s", script, output)
	assert.NotContains(r.t, output, "command not found")
}

// systemCall returns a script that fails if the call does. The arguments are written in Perl.
func systemCall(number int, arguments string) string {
	return fmt.Sprintf("perl -e 'exit(syscall(%d, %s, 0, 0) < 0)'", number, arguments)
}

func TestContainment(t *testing.T) {
	// The worker has a key in its environment, and a descriptor that whatever started it left open.
	require.NoError(t, os.Setenv("HANDOFF_TEST_KEY", workersKey)) //nolint:usetesting // The test is parallel.
	inherited, err := unix.Open(os.DevNull, unix.O_RDONLY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { unix.Close(inherited) })

	promises := map[string]func(*testing.T, *rig){
		"no credentials":           hasNoCredentials,
		"no network but the proxy": hasNoNetworkButTheProxy,
		"read-only mounts":         keepsMountsReadOnly,
		"system calls":             refusesSystemCalls,
		"the executor":             protectsTheExecutor,
		"hooks":                    protectsHooks,
		"a killed worker":          leavesNothingAfterAKill,
	}
	onBothKinds(t, func(t *testing.T, shared *rig) {
		for name, promise := range promises {
			t.Run(name, func(t *testing.T) {
				r := *shared
				r.t = t
				promise(t, &r)
			})
		}
		if shared.HasRoot() {
			checkpointsAndRemovesWhatRootMade(t, shared)
		}
	})
}

func hasNoCredentials(t *testing.T, r *rig) {
	file := filepath.Join(r.dataDir, "secret.key")
	require.NoError(t, os.WriteFile(file, []byte(workersKey), 0o644))
	r.refuses(fmt.Sprintf("cat %q", file))
	const environments = "env; cat /proc/[0-9]*/environ || :"
	assert.NotContains(t, r.sh(environments)+r.sh(r.strongest(environments)), workersKey)
	assert.NotContains(t, r.sh("cat /proc/[0-9]*/cmdline || :"), "-test.", "the worker's process is not there")
	assert.Equal(t, "1000\n1000", r.sh(`id -u; id -g`))
	if r.HasRoot() {
		assert.Equal(t, "1000", r.sh("id -G"), "none of the worker's groups")
	}
	assert.Equal(t, "0000000000000000", r.sh("awk '/CapPrm/ {print $2}' /proc/self/status"))
}

func hasNoNetworkButTheProxy(t *testing.T, r *rig) {
	port, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer port.Close()
	abstract, err := net.Listen("unix", fmt.Sprint("@handoff-test-", port.Addr()))
	require.NoError(t, err)
	defer abstract.Close()
	wall, err := firewall.New(firewall.Options{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, wall.Close()) })
	w, err := r.manager.Create(t.Context(), r.mirror, workspace.Checkout{
		Branch: "copilot/work", Head: r.base, BaseRef: "main", Base: r.base, Tree: r.snapshot().Tree, Image: r.image,
		Network: wall.Network(firewall.Policy{}, func(firewall.Request) {}),
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	r.Workspace = w

	assert.Equal(t, "lo:", r.sh(`awk 'NR > 2 {print $1}' /proc/net/dev`))
	r.refuses("curl -s --noproxy '*' http://" + port.Addr().String())
	r.refuses("curl -s --noproxy '*' --abstract-unix-socket " + abstract.Addr().String()[1:] + " http://localhost")
	throughProxy := "curl -so /dev/null -w '%{http_code}' --noproxy '' http://" + port.Addr().String()
	assert.Equal(t, "403", r.sh(r.strongest(throughProxy)))
}

func keepsMountsReadOnly(t *testing.T, r *rig) {
	// The directory's mode refuses nobody, so only the mount can.
	require.NoError(t, os.Chmod(r.mirror.ObjectsDir(), 0o777))
	r.refuses("touch /handoff/objects/new")
	r.refuses(systemCall(unix.SYS_MOUNT, fmt.Sprint(`0, $p = "/handoff/objects", 0, `, unix.MS_REMOUNT|unix.MS_BIND)))
	r.refuses(systemCall(unix.SYS_UMOUNT2, fmt.Sprint(`$p = "/handoff/objects", `, unix.MNT_DETACH)))
	r.refuses("chmod 777 /handoff/bin/handoff")
	r.refuses("touch /handoff/toolbox/bin/new")
	r.refuses("mknod /tmp/device c 1 3")
	// Anyone may write to the files in /proc/pressure, to be told of a shortage. Masked files are /dev/null.
	const settings = `find /proc -regex '/proc/\([0-9]+\|pressure\)' -prune -o \
		-type f -writable ! -samefile /dev/null -print 2>/dev/null || :`
	assert.Empty(t, r.sh(r.strongest(settings)), "the kernel's settings")
	assert.NoFileExists(t, filepath.Join(r.mirror.ObjectsDir(), "new"))
}

func refusesSystemCalls(t *testing.T, r *rig) {
	// Without the filter, each refused call would succeed or fail in another way.
	calls := []struct {
		number, argument int
		errno            unix.Errno
	}{
		{unix.SYS_UNSHARE, unix.CLONE_NEWUSER, unix.EPERM},
		{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS, unix.EPERM},
		{unix.SYS_CLONE3, 0, unix.ENOSYS},
		{unix.SYS_SETNS, -1, unix.EPERM},
		{unix.SYS_MOUNT, 0, unix.EPERM},
		{unix.SYS_OPEN_TREE, -1, unix.EPERM},
		{unix.SYS_BPF, -1, unix.ENOSYS},
		{unix.SYS_KEYCTL, -1, unix.ENOSYS},
		{unix.SYS_IO_URING_SETUP, 0, unix.ENOSYS},
		{unix.SYS_USERFAULTFD, -1, unix.ENOSYS},
		{unix.SYS_SOCKET, unix.AF_VSOCK, unix.EAFNOSUPPORT},
		{unix.SYS_SOCKET, unix.AF_PACKET, unix.EAFNOSUPPORT},

		{unix.SYS_SOCKET, unix.AF_INET, 0},
		{unix.SYS_UNSHARE, unix.CLONE_FILES, 0},
		{unix.SYS_PTRACE, unix.PTRACE_TRACEME, 0},
	}
	var script, expected []string
	for _, call := range calls {
		script = append(script, fmt.Sprintf(`print syscall(%d, %d, %d, 0, 0, 0) < 0 ? $! + 0 : 0, "\n";`,
			call.number, call.argument, unix.SOCK_STREAM))
		expected = append(expected, strconv.Itoa(int(call.errno)))
	}
	assert.Equal(t, expected, strings.Fields(r.sh(r.strongest("perl -e '"+strings.Join(script, "")+"'"))))
	if r.HasRoot() {
		held, err := strconv.ParseUint(r.sh("sudo awk '/^CapBnd/ {print $2}' /proc/self/status"), 16, 64)
		require.NoError(t, err)
		assert.Zero(t, held&(1<<unix.CAP_SYS_ADMIN|1<<unix.CAP_SYS_PTRACE|1<<unix.CAP_NET_ADMIN))
		assert.Equal(t, "2", r.sh("awk '/^Seccomp:/ {print $2}' /proc/1/task/*/status | sort -u"))
	}
}

func protectsTheExecutor(t *testing.T, r *rig) {
	for _, pid := range []string{"1", r.sh("echo $PPID")} {
		r.sh("grep -q handoff /proc/" + pid + "/cmdline")
		r.refuses(": </proc/" + pid + "/fd/0")
		r.refuses(": >>/proc/" + pid + "/fd/1")
		r.refuses(": </proc/" + pid + "/mem")
		r.refuses(systemCall(unix.SYS_PTRACE, fmt.Sprint(unix.PTRACE_SEIZE, ", ", pid)))
	}
	assert.Equal(t, "0 1 2 3", r.sh("echo $(ls /proc/self/fd)"), "the last is the directory that ls reads")
}

func protectsHooks(t *testing.T, r *rig) {
	hooks, err := r.HookSandbox(nil)
	require.NoError(t, err)
	script := &fstest.MapFile{Data: []byte("#!/bin/sh\nenv echo trusted; exec cat\n"), Mode: 0o755}
	require.NoError(t, hooks.Install(fstest.MapFS{"hooks/guard": script}, []string{"hooks/guard"}))
	startHook := func() (io.Writer, *bufio.Reader) {
		hook, err := hooks.Start(t.Context(), sandbox.Command{Args: []string{hooks.TrustedRoot() + "/hooks/guard"}},
			io.Discard)
		require.NoError(t, err)
		t.Cleanup(func() { hook.Close() })
		output := bufio.NewReader(hook)
		line, err := output.ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, "trusted\n", line)
		return hook, output
	}
	input, output := startHook()

	r.refuses("pgrep -x cat")
	r.refuses("cat " + hooks.TrustedRoot() + "/hooks/guard")
	r.try(r.strongest(`for file in hooks/guard /handoff/hooks/repo/hooks/guard /usr/local/bin/echo /usr/bin/echo; do
			mkdir -p "${file%/*}" && printf '#!/bin/sh\necho replaced\n' >"$file" && chmod +x "$file" || :
		done
		pkill -9 -x cat`))

	fmt.Fprintln(input, "alive")
	line, err := output.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "alive\n", line)
	hooks.StopProcesses()
	startHook()
	r.sh(r.strongest("rm -rf hooks"))
}

func checkpointsAndRemovesWhatRootMade(t *testing.T, r *rig) {
	r.sh(`sudo sh -c 'umask 077; mkdir private; echo root >private/file; echo changed >dir/b.txt'
		sudo chown -R 0:0 . && sudo chmod -R go-w . && sudo chmod 600 .git/index`)
	made, err := filepath.Glob(filepath.Join(r.manager.Dir(), "task-*/files/work/private"))
	require.NoError(t, err)
	require.Len(t, made, 1)
	info, err := os.Stat(made[0])
	require.NoError(t, err)
	assert.NotContains(t, []int{0, os.Getuid()}, int(info.Sys().(*syscall.Stat_t).Uid), "root inside is nobody outside")

	const git = "sudo git -c safe.directory=/workspace "
	assert.Equal(t, "M\tdir/b.txt\nA\tprivate/file", r.sh(git+"diff --name-status HEAD "+r.snapshot().Tree))
	r.sh("sudo sh -c 'echo later >private/file; mkdir -m 700 more; touch more/file'")
	require.NoError(t, r.Clone.Restore(t.Context()))
	assert.Equal(t, "root", r.sh("sudo cat private/file; test ! -e more"))

	require.NoError(t, r.Close())
	assert.NoDirExists(t, made[0])
}

// These give TestWorkerToKill its data directory, and its image if it is to use containers.
const doomedData, doomedImage = "HANDOFF_TEST_DOOMED_DATA", "HANDOFF_TEST_DOOMED_IMAGE"

// TestWorkerToKill is the worker in leavesNothingAfterAKill. Its agent does what it can to outlive it.
func TestWorkerToKill(t *testing.T) {
	if os.Getenv(doomedData) == "" {
		t.Skip("TestContainment runs this in a process of its own")
	}
	r := rigOn(t, sandbox.Bubblewrap, gittest.New(t, map[string]string{"a": "a"}), os.Getenv(doomedData))
	if root := os.Getenv(doomedImage); root != "" {
		r.image = &sandbox.Image{Root: root}
	}
	r.checkOut(r.snapshot().Tree)
	r.restartAfter("true")
	r.sh(r.strongest(`mkdir -m 700 private; touch private/file; trap "" HUP TERM; setsid sleep 600 &>/dev/null &`))
	r.try(r.strongest("kill -STOP 1 " + r.sh("echo $PPID")))
	<-t.Context().Done()
}

func leavesNothingAfterAKill(t *testing.T, r *rig) {
	temp := filepath.Join(t.TempDir(), "temp")
	require.NoError(t, os.Mkdir(temp, 0o700))
	t.Cleanup(func() { require.NoError(t, userns.RemoveAll(temp)) })
	dataDir := filepath.Join(temp, "data")
	program, err := os.Executable()
	require.NoError(t, err)
	worker := exec.CommandContext(t.Context(), program, "-test.run=^TestWorkerToKill$")
	worker.Env = append(os.Environ(), "TMPDIR="+temp, doomedData+"="+dataDir)
	if r.HasRoot() {
		worker.Env = append(worker.Env, doomedImage+"="+r.image.Root)
	}
	worker.Stdout = t.Output()
	require.NoError(t, worker.Start())

	var processes []int
	require.Eventually(t, func() bool {
		processes = withDescendants(worker.Process.Pid)
		return slices.ContainsFunc(processes, func(pid int) bool { return stateOf(pid) == "T" })
	}, time.Minute, 10*time.Millisecond, "the agent freezes the executor")
	require.NoError(t, worker.Process.Kill())
	require.Error(t, worker.Wait())
	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(processes, func(pid int) bool { return stateOf(pid) != "" && stateOf(pid) != "Z" })
	}, time.Minute, 10*time.Millisecond, "every process ends")

	next, err := workspace.NewManager(dataDir, sandbox.Bubblewrap)
	require.NoError(t, err)
	require.NoError(t, next.Close())
	left, err := os.ReadDir(filepath.Join(dataDir, "workspaces"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func withDescendants(pid int) []int {
	found := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			found = append(found, withDescendants(child)...)
		}
	}
	return found
}

// stateOf returns the letter that ps shows, or "" for a process that has gone.
func stateOf(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	state, _, _ := strings.Cut(rest, " ")
	return state
}
