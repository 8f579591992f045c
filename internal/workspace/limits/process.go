package limits

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// process is what /proc says about a process in a sandbox.
type process struct {
	pid     int
	sandbox *watchedSandbox
	// isOwn marks the executor and the processes that started it.
	isOwn bool
	// command is the process group of its oldest ancestor that is not the sandbox's own.
	command int
	killed  bool

	parent, processGroup       int
	started, threads, resident int64
	// ticks and written include the children that it has waited for.
	ticks, written int64
	// newTicks and newlyWritten are what the last refresh added.
	newTicks, newlyWritten int64
}

func (p *process) file(name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.pid, name)) // It may have ended.
	return string(content)
}

// readStat reports false if the process has ended, even if another now has its ID.
func (p *process) readStat() bool {
	stat := p.file("stat")
	// The name, which is the second field, may hold spaces.
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	const first, last = 3, 24
	if len(fields) <= last-first {
		return false
	}
	// Fields are numbered as in proc_pid_stat(5).
	field := func(number int) int64 {
		value, _ := strconv.ParseInt(fields[number-first], 10, 64)
		return value
	}
	if p.started != 0 && p.started != field(22) {
		return false
	}
	p.parent = int(field(4))
	p.processGroup = int(field(5))
	p.ticks = field(14) + field(15) + field(16) + field(17)
	p.threads = field(20)
	p.started = field(22)
	p.resident = field(24) * int64(os.Getpagesize())
	return true
}

// refresh reads the process again, and reports whether it still exists.
func (p *process) refresh() bool {
	ticks := p.ticks
	if p.command == 0 {
		ticks = 0 // Everything that it has done is new.
	}
	if !p.readStat() {
		return false
	}
	p.newTicks = p.ticks - ticks
	p.newlyWritten = 0
	if !p.isOwn {
		io := p.file("io")
		// A write to a tmpfs is only in wchar, which also counts pipes and sockets and so weighs less.
		written := max(numberAfter(io, "write_bytes:"), numberAfter(io, "wchar:")/2, p.written)
		p.newlyWritten = written - p.written
		p.written = written
	}
	return true
}

// proportionalMemory returns the process's part of the memory that the kernel cannot reclaim.
func (p *process) proportionalMemory() (private, shared int64) {
	rollup := p.file("smaps_rollup")
	if !strings.Contains(rollup, "Pss_Anon:") {
		rollup = p.file("status")
		return numberAfter(rollup, "RssAnon:") << 10, numberAfter(rollup, "RssShmem:") << 10
	}
	return numberAfter(rollup, "Pss_Anon:") << 10, numberAfter(rollup, "Pss_Shmem:") << 10
}

// numberAfter returns the number on the line whose first word is key, or 0.
func numberAfter(text, key string) int64 {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == key {
			number, _ := strconv.ParseInt(words[1], 10, 64)
			return number
		}
	}
	return 0
}

// watchedSandbox is a running sandbox.
type watchedSandbox struct {
	group        *group
	executorArgs []string
	// service is nil unless the sandbox is a service's.
	service *service
	// executor is its process ID, or 0 until it has started.
	executor int
}

// admit notes a process of the sandbox. Those that start before any command can are the sandbox's own.
func (s *watchedSandbox) admit(p *process) {
	if s.executor != 0 {
		return
	}
	p.isOwn = true
	if p.file("cmdline") == strings.Join(s.executorArgs, "\x00")+"\x00" {
		s.executor = p.pid
	}
}

// tmpfsUsage returns how much memory the sandbox's tmpfs mounts hold, and whether one of them is full. It skips the
// device that the workspaces are on.
func (s *watchedSandbox) tmpfsUsage(workspaces uint64) (used int64, anyFull bool) {
	const tmpfsMagic = 0x01021994
	if s.executor == 0 {
		return 0, false
	}
	counted := map[uint64]bool{workspaces: true}
	for _, dir := range []string{"/dev", "/dev/shm", "/tmp", "/handoff"} {
		path := fmt.Sprintf("/proc/%d/root%s", s.executor, dir)
		var fs syscall.Statfs_t
		if syscall.Statfs(path, &fs) != nil || fs.Type != tmpfsMagic {
			continue
		}
		if device := deviceOf(path); !counted[device] {
			counted[device] = true
			used += bytesOf(&fs, fs.Blocks-fs.Bfree)
			anyFull = anyFull || fs.Blocks > 0 && fs.Bavail == 0
		}
	}
	return used, anyFull
}
