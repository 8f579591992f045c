package limits

import (
	"os/exec"
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// Share is one workspace's part in the limits of its task. A nil Share limits nothing.
type Share struct {
	group *group
	dir   string
	// service is nil unless the Share is from ForService.
	service *service
}

// Join counts a workspace's directory, and the sandboxes that its Share starts, against a task's limits until Leave.
// A nil Enforcer returns nil.
func (e *Enforcer) Join(taskID, dir string, limits task.Resources) (*Share, error) {
	if e == nil {
		return nil, nil
	}
	e.mu.Lock()
	g := e.groups[taskID]
	if g == nil {
		g = &group{enforcer: e, id: taskID, cgroup: e.options.Cgroups.newCgroup()}
		g.usage.consumedThen = e.disk.consumed
		e.groups[taskID] = g
	}
	s := &Share{group: g, dir: dir}
	g.shares = append(g.shares, s)
	e.mu.Unlock()
	return s, s.Set(limits)
}

// Set changes the task's limits. The worker's own still apply.
func (s *Share) Set(limits task.Resources) error {
	if s == nil {
		return nil
	}
	g := s.group
	limits = limits.Within(g.enforcer.options.Most)
	g.enforcer.mu.Lock()
	g.limits = limits
	g.enforcer.mu.Unlock()
	return g.cgroup.apply(limits)
}

// Leave ends the workspace's part. Its sandboxes must have ended.
func (s *Share) Leave() {
	if s == nil {
		return
	}
	g := s.group
	g.enforcer.mu.Lock()
	g.shares = slices.DeleteFunc(g.shares, func(other *Share) bool { return other == s })
	isLast := len(g.shares) == 0 && g.enforcer.groups[g.id] == g
	if isLast {
		delete(g.enforcer.groups, g.id)
	}
	g.enforcer.mu.Unlock()
	if isLast {
		g.cgroup.remove()
	}
}

// TmpfsBytes is the size for each of a sandbox's filesystems in memory, or 0 for any. With /dev/shm and /tmp both full,
// there is still memory for the command that empties them.
func (s *Share) TmpfsBytes() int64 {
	if s == nil {
		return 0
	}
	s.group.enforcer.mu.Lock()
	defer s.group.enforcer.mu.Unlock()
	return s.group.limits.MemoryMiB * mebibyte * 2 / 5
}

// Start starts a sandbox's first process within the limits. The sandbox's executor is the process whose arguments are
// executor. It is never ended. The caller must call exited once it has waited for cmd.
func (s *Share) Start(cmd *exec.Cmd, executor []string) (exited func(), err error) {
	if s == nil {
		return func() {}, cmd.Start()
	}
	g := s.group
	e := g.enforcer
	g.cgroup.wrap(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	pid := cmd.Process.Pid
	box := &watchedSandbox{group: g, service: s.service, executorArgs: executor}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sandboxes[pid] = box
	e.census.forgetStrangers()
	g.sandboxes = append(g.sandboxes, box)
	select {
	case e.started <- struct{}{}:
	default:
	}
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.sandboxes, pid)
		g.sandboxes = slices.DeleteFunc(g.sandboxes, func(other *watchedSandbox) bool { return other == box })
	}, nil
}
