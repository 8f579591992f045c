package githubtest

import (
	"fmt"
	"strconv"
)

// AddSubIssue makes the issue child of the repository in a sub-issue of the issue parent of this repository.
func (r *Repo) AddSubIssue(parent int, in *Repo, child int) error {
	r.server.mu.Lock()
	defer r.server.unlock()
	above := r.issue(strconv.Itoa(parent))
	below := in.issue(strconv.Itoa(child))
	if above == nil || below == nil {
		return fmt.Errorf("%s#%d or %s#%d does not exist", r.Name, parent, in.Name, child)
	}
	above.children = append(above.children, below)
	below.parent = above
	return nil
}

func listSubIssues(c *call) reply { return ok(each(pageOf(c, c.issue.children), (*issue).json)) }

func getParent(c *call) reply {
	if c.issue.parent == nil {
		return notFound
	}
	return ok(c.issue.parent.json())
}
