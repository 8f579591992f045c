package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Checkout is a person's work tree. Git runs in it with their configuration and credentials.
type Checkout struct {
	Dir string
	// Branch is empty if HEAD is detached, and Head is empty before the first commit.
	Branch, Head string
	// Remotes starts with the one that the branch tracks, then origin.
	Remotes []Remote
}

// OpenCheckout reads the checkout that contains dir.
func OpenCheckout(ctx context.Context, dir string) (Checkout, error) {
	top, err := Checkout{Dir: dir}.git(ctx, nil, "rev-parse", "--show-toplevel")
	if err != nil {
		return Checkout{}, err
	}
	c := Checkout{Dir: top}
	c.Branch = strings.TrimPrefix(c.lookUp(ctx, "symbolic-ref", "--quiet", "HEAD"), "refs/heads/")
	c.Head = c.lookUp(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	names := strings.Fields(c.lookUp(ctx, "remote"))
	preferred := []string{"origin", c.lookUp(ctx, "config", "branch."+c.Branch+".remote")}
	slices.SortStableFunc(names,
		func(a, b string) int { return slices.Index(preferred, b) - slices.Index(preferred, a) })
	for _, name := range names {
		// List the URL both before and after url.*.insteadOf, since the server may know either.
		written := c.lookUp(ctx, "config", "remote."+name+".url")
		rewritten := c.lookUp(ctx, "remote", "get-url", "--", name)
		for _, address := range slices.Compact([]string{rewritten, written}) {
			if strings.HasPrefix(address, ".") {
				address = filepath.Join(top, address)
			}
			c.Remotes = append(c.Remotes, Remote{name, address})
		}
	}
	return c, ctx.Err()
}

// RemoteOf returns the name of the remote that holds the repository, or "".
func (c Checkout) RemoteOf(repo Repository) string {
	for _, remote := range c.Remotes {
		if remote.Holds(repo) {
			return remote.Name
		}
	}
	return ""
}

// Tips maps branches of a remote to their commits.
type Tips map[string]string

// RemoteTips asks a remote which of the branches it has.
func (c Checkout) RemoteTips(ctx context.Context, remote string, branches ...string) (Tips, error) {
	args := []string{"ls-remote", "--heads", "--", remote}
	for _, branch := range branches {
		args = append(args, "refs/heads/"+branch)
	}
	listing, err := c.git(ctx, nil, args...)
	tips := Tips{}
	for line := range strings.SplitSeq(listing, "\n") {
		if commit, branch, ok := strings.Cut(line, "\trefs/heads/"); ok {
			tips[branch] = commit
		}
	}
	return tips, err
}

// FetchedTips is like RemoteTips, but uses the last fetch instead of asking the remote.
func (c Checkout) FetchedTips(ctx context.Context, remote string, branches ...string) Tips {
	tips := Tips{}
	for _, branch := range branches {
		if commit := c.lookUp(ctx, "rev-parse", "--quiet", "--verify", trackingRef(remote, branch)); commit != "" {
			tips[branch] = commit
		}
	}
	return tips
}

func trackingRef(remote, branch string) string { return "refs/remotes/" + remote + "/" + branch }

// lookUp returns git's output, or "" on any failure. It is for commands that fail when the answer is "none".
func (c Checkout) lookUp(ctx context.Context, args ...string) string {
	answer, _ := c.git(ctx, nil, args...)
	return answer
}

func (c Checkout) git(ctx context.Context, env []string, args ...string) (string, error) {
	// With a split index, the temporary index of writeTree would leave a shared index file behind in .git.
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.splitIndex=false"}, args...)...)
	cmd.Dir = c.Dir
	// Without optional locks, git status does not rewrite the index.
	cmd.Env = slices.Concat(os.Environ(), env, []string{"GIT_OPTIONAL_LOCKS=0"})
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	output, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(string(failed.Stderr)), failed.String()))
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // Git succeeded, and a shared ssh connection holds its output open.
	}
	return strings.TrimSuffix(string(output), "\n"), err
}
