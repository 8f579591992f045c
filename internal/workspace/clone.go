package workspace

import (
	"context"

	"github.com/handoff/handoff/internal/workspace/git"
)

// Clone is the agent's git repository. The worker reads and changes it only through commands in the sandbox.
type Clone struct {
	// Screen, if set, must pass a snapshot's objects before they enter the mirror.
	Screen Screen

	sh     shell
	stager stager
	mirror *git.Mirror
	// scratch is a directory on the host, for what is on its way out of the sandbox.
	scratch string
	// upperDir is the host's directory of changes to the files, if they are an overlay.
	upperDir string
	// isLarge means that staging only the edited paths is quicker than staging everything.
	isLarge bool

	// tree is the git tree of the last snapshot.
	tree       string
	submodules []Submodule
	layout     Layout

	// branch is the task's branch, and parent the commit of it that the agent builds on.
	branch, baseRef, parent string
	// gitFiles has the contents of a new .git, by path.
	gitFiles map[string]string
	observed
}

// observed is what the last snapshot found in the agent's repository.
type observed struct {
	fingerprint string
	baseline    baseline
	position    Position
	state       gitState
	// stateIsRead means that state fits the fingerprint, and stateIsSaved that a snapshot has carried it.
	stateIsRead, stateIsSaved bool
}

// in returns a copy of the clone whose commands run in another sandbox on the same files.
func (c *Clone) in(box *lazySandbox) *Clone {
	other := *c
	other.sh.box = box
	other.stager.sh = other.sh
	return &other
}

// checkOut makes the files and the index match c.tree.
func (c *Clone) checkOut(ctx context.Context) error {
	if _, err := c.sh.run(
		ctx, nil, "git", "-c", "checkout.workers=0", "read-tree", "--reset", "-u", c.tree,
	); err != nil {
		return err
	}
	if err := c.inspectCheckout(ctx); err != nil {
		return err
	}
	return c.checkOutSubmodules(ctx)
}
