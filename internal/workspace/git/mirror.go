package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/handoff/handoff/internal/fault"
)

// Mirror is the worker's bare copy of one repository. It is a cache: the remote and the stored
// checkpoints can rebuild it.
type Mirror struct {
	dir      string
	isSealed bool
}

type fetchKey struct {
	dir, branch string
	remote      Remote
}

var fetches coalescer[fetchKey]

// MirrorOf returns a remote's mirror, which it creates if need be. Different remotes never share objects.
func MirrorOf(ctx context.Context, dataDir string, remote Remote) (*Mirror, error) {
	name := sha256.Sum256([]byte(cmp.Or(remote.Identity, remote.URL)))
	dir := filepath.Join(dataDir, "mirrors", fmt.Sprintf("%x.git", name[:12]))
	m := &Mirror{dir: dir}
	if _, err := os.Stat(m.ObjectsDir()); err == nil {
		return m, m.makeReadable()
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	return m, m.locked(ctx, func() error {
		_, err := m.git(ctx, "init", "--quiet", "--bare", "--template=")
		return err
	})
}

// ObjectsDir is the only part of a mirror that a sandbox sees.
func (m *Mirror) ObjectsDir() string { return filepath.Join(m.dir, "objects") }

func (m *Mirror) git(ctx context.Context, args ...string) (string, error) {
	return command{dir: m.dir}.run(ctx, args...)
}

func (m *Mirror) lockFile() string { return m.dir + ".lock" }

// locked keeps tasks, in any process, from changing refs at once.
func (m *Mirror) locked(ctx context.Context, body func() error) error {
	lock := flock.New(m.lockFile())
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("locking the mirror: %w", err)
	}
	defer lock.Close()
	return body()
}

// Fetch brings in a branch and the tags, and returns the branch's commit.
func (m *Mirror) Fetch(ctx context.Context, remote Remote, branch string) (string, error) {
	return fetches.do(ctx, fetchKey{m.dir, branch, remote},
		func() (string, error) { return m.fetchBranch(ctx, remote, branch) })
}

// fetchedRef is where Fetch keeps a branch. It is named by a hash, so that "a" and a later "a/b" cannot collide.
func fetchedRef(branch string) string {
	return fmt.Sprintf("refs/fetched/%x", sha256.Sum256([]byte(branch)))
}

func (m *Mirror) fetchBranch(ctx context.Context, remote Remote, branch string) (sha string, err error) {
	ref := fetchedRef(branch)
	err = m.locked(ctx, func() error {
		if err := m.fetch(ctx, remote, "+refs/heads/"+branch+":"+ref, "+refs/tags/*:refs/tags/*"); err != nil {
			return err
		}
		tip, err := m.describe(ctx, ref)
		sha = tip.id
		return err
	})
	if err != nil && strings.Contains(err.Error(), "couldn't find remote ref") {
		if _, why := remote.FindBranch(ctx, branch); why != nil {
			return "", why
		}
	}
	return sha, err
}

// FetchDefault fetches the remote's default branch. To save a round trip, it fetches the guessed branch while it asks
// the remote for the real name.
func (m *Mirror) FetchDefault(ctx context.Context, remote Remote, guess string) (branch, sha string, err error) {
	var fetching sync.WaitGroup
	var guessErr error
	if guess != "" {
		fetching.Go(func() { sha, guessErr = m.Fetch(ctx, remote, guess) })
	}
	branch, err = remote.DefaultBranch(ctx)
	fetching.Wait()
	switch {
	case err != nil:
		return "", "", err
	// In someone's own clone, HEAD is only what they have checked out, such as a branch under review.
	case branch == guess, remote.IsLocal() && guess != "" && !errors.Is(guessErr, ErrNoBranch):
		return guess, sha, guessErr
	}
	sha, err = m.Fetch(ctx, remote, branch)
	return branch, sha, err
}

func (m *Mirror) fetch(ctx context.Context, remote Remote, refspecs ...string) error {
	if m.isSealed {
		return fmt.Errorf("in a sealed mirror, the remote's branch %w", ErrNoBranch)
	}
	args := []string{
		"fetch", "--quiet", "--no-tags", "--prune", "--update-shallow", "--no-write-fetch-head", "--", remote.URL,
	}
	_, err := remote.run(ctx, command{dir: m.dir}, append(args, refspecs...)...)
	if err != nil && strings.Contains(err.Error(), ".lock': File exists") {
		// The caller holds the mirror's lock, so a killed git left this lock file. Remove it, and the next try
		// succeeds.
		return errors.Join(err, m.Upkeep().removeStaleLocks())
	}
	if err != nil && strings.Contains(err.Error(), "couldn't find remote ref") {
		return err // Nothing was downloaded, so any partial pack is that of a running Prune.
	}
	return m.Upkeep().cleanUpAfter(err)
}

// Ensure brings in a commit that was once the tip of a branch.
func (m *Mirror) Ensure(ctx context.Context, remote Remote, branch, sha string) error {
	if m.Has(ctx, sha) {
		return nil
	}
	_, err := m.Fetch(ctx, remote, branch)
	if m.Has(ctx, sha) {
		return nil
	}
	if err != nil && !errors.Is(err, ErrNoBranch) {
		return err
	}
	err = m.FetchCommit(ctx, remote, sha)
	if err != nil && strings.Contains(err.Error(), "not our ref") {
		return fault.Permanent("Push that commit to any branch, or start a new task.",
			"the task started from commit %s, which is no longer in the repository", sha)
	}
	return err
}

// Has reports whether the mirror holds an object.
func (m *Mirror) Has(ctx context.Context, id string) bool {
	_, err := m.describe(ctx, id)
	return err == nil
}

// History returns the "packed-refs" lines for the tags, and the "shallow" file, that a clone needs.
func (m *Mirror) History(ctx context.Context) (tags string, shallow []byte, err error) {
	shallow, err = os.ReadFile(filepath.Join(m.dir, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, err
	}
	tags, err = m.git(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if tags != "" {
		tags += "\n"
	}
	return tags, shallow, err
}
