// Package recording records what each turn of `handoff run` changed in a directory, and restores it. File contents go
// into a private git directory. Git never reads the files itself, so no filter or hook runs.
package recording

import (
	"bytes"
	"compress/zlib"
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
	// work is the recorded directory, and dir is the private git directory, which is below dataDir.
	work, dir, dataDir string
	lock               *os.File
	// compressor is kept for the next loose object, because a new one allocates more than a megabyte.
	compressor *zlib.Writer
}

// Open returns the store for an absolute directory. Collect skips the store until it is closed.
func Open(dataDir, work string) (*Store, error) {
	name := sha256.Sum256([]byte(work))
	s := &Store{work: work, dataDir: dataDir, dir: filepath.Join(dataDir, "rewind", fmt.Sprintf("%x", name[:8]))}
	if err := s.acquire(syscall.LOCK_SH); err != nil {
		return nil, err
	}
	if err := s.initGitDir(); err != nil {
		s.Close()
		return nil, fmt.Errorf("creating the store for rewinds: %w", err)
	}
	return s, nil
}

// initGitDir creates the least that git accepts as a git directory, unless it already exists.
func (s *Store) initGitDir() error {
	for _, dir := range []string{s.path("objects", "pack"), s.path("refs")} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if _, err := os.Stat(s.path("HEAD")); err == nil {
		return nil
	}
	return writeAtomically(s.path("HEAD"), []byte("ref: refs/heads/main\n"))
}

// acquire locks the store. The lock file is beside the store's directory, so that it survives the directory's removal.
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

// Close releases the lock. The unlock is explicit because a child process that is just starting may still
// share the file descriptor.
func (s *Store) Close() {
	_ = syscall.Flock(int(s.lock.Fd()), syscall.LOCK_UN)
	_ = s.lock.Close()
}

func (s *Store) path(parts ...string) string { return filepath.Join(s.dir, filepath.Join(parts...)) }

// git prepares a git command on the private directory. The user's git configuration does not apply to it.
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
	// Use a separate process group, so that Ctrl-C does not kill git while it records the run's last changes.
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
	defer os.Remove(file.Name()) // After a successful rename there is nothing to remove.
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
