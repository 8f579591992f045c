package setup

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// checkout replaces actions/checkout. The repository is already in the workspace, so the path input only creates a
// symlink to the workspace, which is removed after the last step.
func (r *runner) checkout(ctx context.Context, with map[string]string, log *stepLog) error {
	if repo := with["repository"]; repo != "" && !strings.EqualFold(repo, r.Repo) {
		return fmt.Errorf("only %s can be checked out, not %s. %s", r.Repo, repo, repoconfig.InsteadOfCheckout)
	}
	log.print(fmt.Sprintf("%s is checked out at %s, with its full history.", r.Repo, r.SHA))
	if ref := with["ref"]; ref != "" && ref != r.SHA && strings.TrimPrefix(ref, "refs/heads/") != r.refName() {
		log.print("Notice: ref is ignored, because the task decides the commit.")
	}
	if with["fetch-depth"] != "0" {
		if err := r.markShallow(ctx); err != nil {
			return err
		}
	}
	link := path.Join(r.Workspace, strings.TrimPrefix(with["path"], r.Workspace))
	if link == r.Workspace || slices.Contains(r.links, link) {
		return nil
	}
	if !strings.HasPrefix(link, r.Workspace+"/") {
		return fmt.Errorf("the path %s is outside the workspace", with["path"])
	}
	const makeLink = `
		if [ -e "$2" ] || [ -L "$2" ]; then
			echo "the repository has a file or folder of that name. Remove path, or choose another" >&2
			exit 1
		fi
		mkdir -p "${2%/*}"
		ln -s "$1" "$2"`
	if _, err := r.shell(ctx, nil, makeLink, r.Workspace, link); err != nil {
		return fmt.Errorf("checking out at %s: %w", with["path"], err)
	}
	r.links = append(r.links, link)
	return nil
}

// markShallow has git count the clone as shallow until the last step, although it keeps its whole history. A hosted
// runner's clone is shallow, so steps run git fetch --unshallow, which fails in any other.
func (r *runner) markShallow(ctx context.Context) error {
	marker := path.Join(r.Workspace, ".git/shallow")
	made, err := r.shell(ctx, nil, `if [ -d "${1%/*}" ] && [ ! -e "$1" ]; then : >"$1"; echo made; fi`, marker)
	if made != "" {
		r.markers = append(r.markers, marker)
	}
	return err
}

// withoutLinks rewrites paths in text that go through checkout's symlinks, so that they work once those are gone.
func (r *runner) withoutLinks(text string) string {
	for _, link := range r.links {
		text = strings.TrimSuffix(strings.ReplaceAll(text+"/", link+"/", r.Workspace+"/"), "/")
	}
	return text
}
