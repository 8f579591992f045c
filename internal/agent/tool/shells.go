package tool

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

const maxShells = 64

// shells tracks the commands that are running, and those whose result the model has not read yet.
type shells struct {
	mu           sync.Mutex
	tracked      []*shell
	started      int
	used, closed bool
}

// start launches a shell under the lock, so that close cannot miss it. If id is empty, start generates one.
func (s *shells) start(id string, launch func() (*shell, error)) (*shell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, errors.New("the session is over")
	case len(s.tracked) >= maxShells:
		return nil, fmt.Errorf("%d commands are still open; see list_bash, and end some with stop_bash", maxShells)
	case s.index(id) >= 0:
		return nil, fmt.Errorf("shellId %q is in use; leave it out, or end that command with stop_bash", id)
	}
	for id == "" || s.index(id) >= 0 {
		s.started++
		id = fmt.Sprint("shell-", s.started)
	}
	sh, err := launch()
	if err != nil {
		return nil, err
	}
	sh.id = id
	s.used = true
	s.tracked = append(s.tracked, sh)
	return sh, nil
}

func (s *shells) index(id string) int {
	return slices.IndexFunc(s.tracked, func(sh *shell) bool { return sh.id == id })
}

func (s *shells) find(id string) (*shell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.index(id); i >= 0 {
		return s.tracked[i], nil
	}
	return nil, fmt.Errorf("no command is open as shellId %q; list_bash shows those that are", id)
}

func (s *shells) all() []*shell {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.tracked)
}

func (s *shells) forget(sh *shell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracked = slices.DeleteFunc(s.tracked, func(other *shell) bool { return other == sh })
}

// close kills every tracked command, and reports whether any command was ever started.
func (s *shells) close() (used bool) {
	s.mu.Lock()
	s.closed = true
	used = s.used
	s.mu.Unlock()
	for _, sh := range s.all() {
		sh.kill()
		s.forget(sh)
	}
	return used
}

// Busy reports whether a command is still running.
func (l *Local) Busy() bool {
	return slices.ContainsFunc(l.shells.all(), func(sh *shell) bool { return !sh.hasFinished() })
}
