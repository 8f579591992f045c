package git

import (
	"context"
	"os"
	"path/filepath"
)

// The mirror's refs/heads is what an Origin serves. It is filled only when a sandbox fetches, so that starting a task
// never waits for branches that it does not need.

// fetchAll makes the mirror's branches and tags match the remote's.
func (m *Mirror) fetchAll(ctx context.Context, remote Remote) error {
	// Comparing first keeps most fetches, and a remote that hangs, from holding the lock that starting tasks need.
	listingCtx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	theirs, err := remote.run(listingCtx, command{}, "ls-remote", "--heads", "--tags", "--refs", "--", remote.URL)
	if err != nil {
		return err
	}
	ours, err := m.git(ctx, "for-each-ref", "--format=%(objectname)%09%(refname)", "refs/heads", "refs/tags")
	if err != nil || ours == theirs {
		return err
	}
	_, err = fetches.do(ctx, fetchKey{m.dir, "*", remote}, func() (string, error) {
		return "", m.locked(ctx, func() error {
			return m.fetch(ctx, remote, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
		})
	})
	return err
}

// showFetched moves branches forward to where Fetch last found them, without asking the remote.
func (m *Mirror) showFetched(ctx context.Context, branches []string) {
	for _, branch := range branches {
		// This fails if the branch was never fetched or is newer already. Either way it is best left as it is.
		_ = m.locked(ctx, func() error {
			return m.fetch(ctx, Remote{URL: m.dir}, fetchedRef(branch)+":refs/heads/"+branch)
		})
	}
}

// setHead makes a branch the mirror's default.
func (m *Mirror) setHead(ctx context.Context, branch string) error {
	ref := "refs/heads/" + branch
	if head, _ := os.ReadFile(filepath.Join(m.dir, "HEAD")); string(head) == "ref: "+ref+"\n" {
		return nil
	}
	return m.locked(ctx, func() error {
		_, err := m.git(ctx, "symbolic-ref", "HEAD", ref)
		return err
	})
}
