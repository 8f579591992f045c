package workspace

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// originServer is where a workspace's clone fetches from. The zero value is no origin.
type originServer struct {
	url string
	// own is set only without a sandbox. Otherwise the sandbox's proxy serves the origin.
	own *http.Server
}

// serveOrigin lets the workspace's commands reach origin, which may be nil.
func (w *Workspace) serveOrigin(origin *git.Origin) error {
	if w.launcher.Mode != sandbox.None && w.spec.Network != nil { // An engine's gateway needs this even with no origin.
		w.spec.Network = w.spec.Network.WithLocal(w.localHandler(origin))
	}
	if origin == nil {
		return nil
	}
	address := url.URL{Scheme: "http", Host: sandbox.ProxyAddress, Path: origin.Path()}
	if w.launcher.Mode == sandbox.None {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return fmt.Errorf("listening for fetches: %w", err)
		}
		// The machine's other users can reach this port, so the path must be one that they cannot guess.
		prefix := "/" + rand.Text()
		address.Host = listener.Addr().String()
		address.Path = prefix + address.Path
		w.origin.own = &http.Server{Handler: http.StripPrefix(prefix, origin.Handler()), ReadHeaderTimeout: time.Minute}
		go func() { _ = w.origin.own.Serve(listener) }() // It returns an error when it is closed.
	}
	w.origin.url = address.String()
	return nil
}

func (s originServer) close() {
	if s.own != nil {
		s.own.Close()
	}
}

// addTo adds what git clone would to the files of a new git directory: the remote, and the base as a local branch.
func (s originServer) addTo(files map[string]string, c Checkout) {
	if c.Origin == nil {
		return
	}
	files["config"] += "[remote \"origin\"]\n\turl = " + s.url + "\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n"
	// A plain git push then reaches origin, which says why it is refused.
	files["config"] += "[push]\n\tdefault = current\n"
	if c.BaseRef == c.Origin.DefaultBranch {
		files["refs/remotes/origin/HEAD"] = "ref: refs/remotes/origin/" + c.BaseRef + "\n"
	}
	files["config"] += tracking(c.BaseRef, c.BaseRef)
	// Git cannot have both a branch "a" and a branch "a/b".
	if strings.HasPrefix(c.Branch+"/", c.BaseRef+"/") || strings.HasPrefix(c.BaseRef, c.Branch+"/") {
		return
	}
	files["refs/heads/"+c.BaseRef] = c.Base + "\n"
	// The branch tracks the base, as after git switch -c BRANCH origin/BASE, because origin may not have it yet.
	files["config"] += tracking(c.Branch, c.BaseRef)
}

// tracking returns the configuration by which a local branch pulls from one of origin's.
func tracking(local, upstream string) string {
	escape := configEscapes.Replace
	return "[branch \"" + escape(local) + "\"]\n\tremote = origin\n\tmerge = \"refs/heads/" + escape(upstream) + "\"\n"
}

// FollowBase moves origin/BRANCH in the agent's repository to a commit. The local branch moves too, unless the agent
// has it checked out or has moved it. earlier lists the commits at which Handoff may have left it.
func (c *Clone) FollowBase(ctx context.Context, branch, commit string, earlier []string) error {
	const script = `branch=$1 commit=$2 && shift 2
		fetched=$(git rev-parse -q --verify "refs/remotes/origin/$branch")
		at=$(git rev-parse -q --verify "refs/heads/$branch")
		git update-ref "refs/remotes/origin/$branch" "$commit"
		for unmoved in "" "$fetched" "$@"; do
			test "$at" = "$unmoved" && exec git branch --force --no-track "$branch" "$commit"
		done`
	return c.sh.runOnAgentsRepository(ctx, append([]string{"sh", "-c", script, "sh", branch, commit}, earlier...)...)
}
