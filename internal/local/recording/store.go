// Package recording keeps what each turn of `handoff run` changed in a directory, and restores it.
// Contents go into a private git directory. Git never reads the files itself, so no filter or hook runs.
package recording

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Store holds the recordings of one directory.
type Store struct {
	// work is the recorded directory, and dir the private one.
	work, dir, dataDir string
	lock               *os.File
}

// Open returns the store of an absolute directory. Nothing in it is collected until Close.
func Open(dataDir, work string) (*Store, error) {
	name := sha256.Sum256([]byte(work))
	s := &Store{work: work, dataDir: dataDir, dir: filepath.Join(dataDir, "rewind", fmt.Sprintf("%x", name[:8]))}
	if err := s.acquire(syscall.LOCK_SH); err != nil {
		return nil, err
	}
	err := errors.Join(os.MkdirAll(s.path("objects", "pack"), 0o700), os.MkdirAll(s.path("refs"), 0o700))
	if _, missing := os.Stat(s.path("HEAD")); err == nil && missing != nil {
		err = writeAtomically(s.path("HEAD"), []byte("ref: refs/heads/main\n"))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// acquire locks a file beside the store, which outlives the store's removal.
func (s *Store) acquire(how int) (err error) {
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o700); err != nil {
		return err
	}
	s.lock, err = os.OpenFile(s.dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = syscall.Flock(int(s.lock.Fd()), how)
	if err != nil {
		_ = s.lock.Close()
	}
	return err
}

// Close unlocks first, since a child that is just starting may still share the file.
func (s *Store) Close() {
	_ = syscall.Flock(int(s.lock.Fd()), syscall.LOCK_UN)
	_ = s.lock.Close()
}

func (s *Store) path(parts ...string) string { return filepath.Join(s.dir, filepath.Join(parts...)) }

// git prepares a command on the private directory, which no setting of the user's affects.
func (s *Store) git(ctx context.Context, input io.Reader, args ...string) *exec.Cmd {
	cmd := gitIn(ctx, s.dir, input, args...)
	cmd.Env = append(cmd.Env, "GIT_DIR="+s.dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	return cmd
}

func gitIn(ctx context.Context, dir string, input io.Reader, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = dir
	cmd.Stdin = input
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	// A Ctrl-C is for the run, whose last changes are still to be recorded.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git: %w: %s", err, bytes.TrimSpace(failed.Stderr))
	}
	return string(out), err
}

func writeAtomically(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), "tmp_")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
