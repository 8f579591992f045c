package githubtest

import (
	"fmt"
	"strconv"
)

// placedIssue is an issue with its repository, for where several repositories' issues meet.
type placedIssue struct {
	repo *Repo
	*issue
}

func (p placedIssue) json() object { return p.repo.issueJSON(p.issue) }

// AddSubIssue puts an issue of any repository below one of this repository.
func (r *Repo) AddSubIssue(parent int, in *Repo, child int) error {
	r.server.mu.Lock()
	defer r.server.unlock()
	above := r.issue(strconv.Itoa(parent))
	below := in.issue(strconv.Itoa(child))
	if above == nil || below == nil {
		return fmt.Errorf("%s#%d or %s#%d does not exist", r.Name, parent, in.Name, child)
	}
	above.children, below.parent = append(above.children, placedIssue{in, below}), &placedIssue{r, above}
	return nil
}

func listSubIssues(c *call) reply { return ok(each(pageOf(c, c.issue.children), placedIssue.json)) }

func getParent(c *call) reply {
	if c.issue.parent == nil {
		return notFound
	}
	return ok(c.issue.parent.json())
}
