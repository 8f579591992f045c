package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/lfs"
)

// LFS is the part of a mirror that deals with Git LFS.
type LFS struct{ mirror *Mirror }

// LFS returns the mirror's large files.
func (m *Mirror) LFS() LFS { return LFS{m} }

// Dir holds the Git LFS files that have been downloaded from the remote. A task's own never go there.
func (l LFS) Dir() lfs.Dir { return lfs.DirOf(l.mirror.dir) }

// Fetch downloads the large files that a tree points to. After an error, the files that arrived are kept.
func (l LFS) Fetch(ctx context.Context, remote Remote, tree string) error {
	found, err := l.PointersBeyond(ctx, []string{tree + "^{tree}"}, nil)
	if err != nil {
		return err
	}
	return l.download(ctx, remote, found.List())
}

func (l LFS) download(ctx context.Context, remote Remote, files []lfs.Pointer) error {
	wanted := slices.DeleteFunc(slices.Clone(files), l.Dir().Has)
	if len(wanted) == 0 {
		return nil
	}
	if !remote.IsLocal() {
		client, err := remote.lfsClient()
		if err != nil {
			return err
		}
		return client.Download(ctx, wanted, l.Dir())
	}
	theirs, err := remote.lfsDir(ctx)
	if err != nil {
		return err
	}
	for _, p := range wanted {
		err = errors.Join(err, copyLargeFile(p, l.Dir(), theirs.Open))
	}
	return err
}

// UploadLFS gives the remote the large files that it lacks, ahead of a push to a branch. It is safe to repeat.
func (r Remote) UploadLFS(ctx context.Context, branch string, files []lfs.Pointer, open lfs.Open) error {
	if !r.IsLocal() {
		client, err := r.lfsClient()
		if err != nil {
			return err
		}
		return client.Upload(ctx, branch, files, open)
	}
	theirs, err := r.lfsDir(ctx)
	if err != nil {
		return err
	}
	for _, p := range slices.DeleteFunc(slices.Clone(files), theirs.Has) {
		if err := copyLargeFile(p, theirs, open); err != nil {
			return err
		}
	}
	return nil
}

func copyLargeFile(p lfs.Pointer, to lfs.Dir, open lfs.Open) error {
	content, err := open(p)
	if err != nil {
		return err
	}
	defer content.Close()
	return to.Put(p, content)
}

func (r Remote) lfsClient() (lfs.Client, error) {
	if r.Outage != nil {
		return lfs.Client{}, r.Outage
	}
	address, err := url.Parse(r.URL)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" {
		return lfs.Client{}, fault.Permanent("Give Handoff the repository's https:// address and a token.",
			"Git LFS files cannot be transferred over SSH")
	}
	return lfs.Client{Repository: address, User: cmp.Or(address.User.Username(), "x-access-token"), Token: r.Token}, nil
}

// lfsDir returns where git-lfs keeps the files of a remote that is a directory.
func (r Remote) lfsDir(ctx context.Context) (lfs.Dir, error) {
	path := strings.TrimPrefix(r.URL, "file://")
	// These are the places where git looks for the repository, in its order.
	for _, dir := range []string{path + "/.git", path, path + ".git/.git", path + ".git"} {
		if common, err := (command{dir: dir}).run(ctx, "rev-parse", "--git-common-dir"); err == nil {
			return lfs.DirOf(common), nil
		}
	}
	return "", fmt.Errorf("no git repository was found at %s", r.URL)
}

// HasOwnServer reports whether a commit's .lfsconfig names a server in place of the remote's.
func (l LFS) HasOwnServer(ctx context.Context, commit string) bool {
	_, err := l.mirror.git(ctx, "config", "--no-includes", "--blob", commit+":.lfsconfig", "--get-regexp",
		`^(lfs\.(push)?url|remote\.origin\.lfsurl)$`)
	return err == nil
}
