package branch

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
)

const maxSubmodules = 100

var (
	scpAddress     = lazyregexp.New(`^([\w.-]+@)?([\w.-]+):([^/].*)$`)
	repositoryPath = lazyregexp.New(`^/([\w-][\w.-]*/[\w.-]+?)(\.git)?$`)
)

type submoduleWalk struct {
	branch *Branch
	// client is nil for a plain git repository.
	client  *github.Client
	found   []workspace.Submodule
	missing []workspace.MissingSubmodule
}

// Submodules fetches a tree's submodules, nested ones too, and says why any are missing. Their URLs are read from the
// commit named declaring, not from the tree, so that an agent cannot choose where the worker connects.
func (b *Branch) Submodules(
	ctx context.Context, declaring, tree string,
) (found []workspace.Submodule, missing []workspace.MissingSubmodule, err error) {
	walk := submoduleWalk{branch: b}
	if b.Repo.OnGitHub() {
		walk.client, err = b.settings.GitHubClient(ctx)
	}
	if err == nil {
		err = walk.visit(ctx, b.Mirror, b.Repo.Name, "", declaring, tree)
	}
	return walk.found, walk.missing, err
}

func (w *submoduleWalk) visit(ctx context.Context, parent *git.Mirror, parentName, dir, declaring, tree string) error {
	links, err := parent.Submodules(ctx, declaring, tree)
	if err != nil {
		w.miss(path.Join(dir, ".gitmodules"), " cannot be read: "+err.Error())
	}
	for _, link := range links {
		at := path.Join(dir, link.Path)
		if len(w.found)+len(w.missing) >= maxSubmodules {
			w.miss(at, fmt.Sprintf(" and those after it are past the limit of %d", maxSubmodules))
			break
		}
		if w.client == nil {
			w.miss(at, " is a submodule of a plain git repository")
			continue
		}
		name, onHost := repositoryAt(w.client.GitURL(parentName), link.URL)
		if !onHost {
			w.miss(at, " is not on this GitHub")
			continue
		}
		mirror, err := w.fetch(ctx, name, link.Commit)
		if err != nil && fault.Of(err).Kind != fault.Deterministic {
			return err
		}
		if err != nil {
			w.miss(at, ": "+err.Error())
			continue
		}
		w.found = append(w.found, workspace.Submodule{Path: at, Commit: link.Commit, Mirror: mirror})
		if err := w.visit(ctx, mirror, name, at, link.Commit, link.Commit); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// miss records a missing submodule. The reason continues a sentence that starts with its path.
func (w *submoduleWalk) miss(at, reason string) {
	w.missing = append(
		w.missing,
		workspace.MissingSubmodule{Path: at, Reason: at + strings.TrimSuffix(reason, ".") + "."},
	)
}

func (w *submoduleWalk) fetch(ctx context.Context, name, commit string) (*git.Mirror, error) {
	o, err := w.branch.openOther(ctx, "submodules", w.client.WebURL(), name)
	if err != nil {
		return nil, err
	}
	return o.mirror, o.explain(commit, o.mirror.FetchCommit(ctx, o.remote, commit))
}

// repositoryAt returns the owner/name that a submodule's address means, if it is on its parent's host.
func repositoryAt(parentURL, address string) (name string, onHost bool) {
	parent, err := url.Parse(parentURL + "/")
	if err != nil {
		return "", false
	}
	if !strings.Contains(address, "://") {
		address = scpAddress.ReplaceAllString(address, "ssh://$2/$3")
	}
	target, err := parent.Parse(address)
	if err != nil || !strings.EqualFold(target.Hostname(), parent.Hostname()) {
		return "", false
	}
	if match := repositoryPath.FindStringSubmatch(path.Clean(target.Path)); match != nil {
		return match[1], true
	}
	return "", false
}
