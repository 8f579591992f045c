package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// PullRequest is a copy of a pull request's state.
type PullRequest struct {
	Issue
	Head, Base, HeadSHA     string
	Draft, Merged, FromFork bool
	// Reviewers (logins) and Teams (slugs) have been asked for a review and have not given it yet.
	Reviewers, Teams []string
	ReviewComments   []ReviewComment
	Reviews          []GivenReview
	MergedBy         string
}

type pull struct {
	id                           int64
	head, base, headSHA, baseSHA string
	draft                        bool
	mergeSHA, mergedBy           string
	reviews                      []review
	comments                     []ReviewComment
	reviewers, teams             []string
	fork                         *fork
	// resolved has the IDs of the comments whose conversations are resolved.
	resolved []int64
	// queuedBy is set while the pull request is in the merge queue.
	queuedBy     *User
	leftQueueFor string
	// tried is the base and head commits for which mergeable was computed.
	tried     string
	mergeable bool
}

var closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)`)

// PullRequests returns the pull requests in any state, oldest first.
func (r *Repo) PullRequests() []PullRequest {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return each(filter(r.issues, func(i *issue) bool { return i.pull != nil }), (*issue).pullSnapshot)
}

func (i *issue) pullSnapshot() PullRequest {
	p := i.pull
	return PullRequest{
		Issue:          i.snapshot(),
		Head:           p.head,
		Base:           p.base,
		HeadSHA:        p.headSHA,
		Draft:          p.draft,
		Merged:         p.mergeSHA != "",
		FromFork:       p.fork != nil,
		Reviewers:      slices.Clone(p.reviewers),
		Teams:          slices.Clone(p.teams),
		ReviewComments: slices.Clone(p.comments),
		Reviews:        each(p.reviews, func(v review) GivenReview { return GivenReview{v.author, v.state, v.sha} }),
		MergedBy:       p.mergedBy,
	}
}

// followBranches brings an open pull request up to date with its branches, and closes it if one is gone.
func (i *issue) followBranches(by User) error {
	p := i.pull
	head := i.repo.tips[p.head]
	base := i.repo.tips[p.base]
	if p.fork != nil {
		head = p.headSHA
	}
	if head == "" || base == "" {
		i.setOpen(by, false, "")
		return nil
	}
	before := p.headSHA
	p.headSHA = head
	p.baseSHA = base
	if before == head {
		return nil
	}
	if before != "" {
		i.announce(by, "synchronize", object{"before": before, "after": head})
	}
	_, err := i.repo.bare.run("update-ref", fmt.Sprintf("refs/pull/%d/head", i.number), head)
	return err
}

// pullJSON renders a pull request. Its counts of commits and lines are always zero.
func (i *issue) pullJSON() object {
	r := i.repo
	p := i.pull
	side := func(branch, sha string) object {
		return object{
			"label": r.owner.Login + ":" + branch,
			"ref":   branch,
			"sha":   sha,
			"repo":  r.json(),
			"user":  r.server.userJSON(r.owner.Login),
		}
	}
	self := r.apiURL("/pulls/%d", i.number)
	o := withLinks(identified(p.id, i.sharedJSON()), self,
		"comments commits diff issue patch review_comment review_comments statuses")
	o["head"] = side(p.head, p.headSHA)
	o["base"] = side(p.base, p.baseSHA)
	o["draft"] = p.draft
	if p.fork != nil {
		head := o["head"].(object)
		owner := r.server.userJSON(p.fork.owner)
		repo := identified(p.fork.id, r.json())
		repo["full_name"] = fmt.Sprint(p.fork.owner, "/", repo["name"])
		repo["owner"] = owner
		repo["fork"] = true
		head["label"] = p.fork.owner + ":" + p.head
		head["user"] = owner
		head["repo"] = repo
	}
	o["requested_reviewers"] = each(p.reviewers, r.server.userJSON)
	o["_links"] = fill(object{}, object{"href": self},
		"self html issue comments commits statuses review_comment review_comments")
	o["merged"] = p.mergeSHA != ""
	o["mergeable_state"] = "unknown"
	o["maintainer_can_modify"] = false
	fill(o, 0, "additions deletions changed_files commits review_comments")
	fill(o, nil, "auto_merge mergeable merge_commit_sha merged_at merged_by")
	if p.mergeSHA != "" {
		o["merge_commit_sha"] = p.mergeSHA
		o["merged_at"] = i.closed
		o["merged_by"] = r.server.userJSON(p.mergedBy)
	}
	return o
}

func listPulls(c *call) reply {
	// GitHub ignores a head filter that has no owner.
	owner, head, byHead := strings.Cut(c.query("head"), ":")
	return ok(each(c.listed(func(i *issue) bool {
		p := i.pull
		if p == nil || p.base != cmp.Or(c.query("base"), p.base) {
			return false
		}
		headOwner := c.repo.owner.Login
		if p.fork != nil {
			headOwner = p.fork.owner
		}
		return !byHead || strings.EqualFold(owner, headOwner) && head == p.head
	}), (*issue).pullJSON))
}

// getPull reports mergeable as null the first time that it is asked about a pair of commits. GitHub does the same,
// because it computes the merge in the background.
func getPull(c *call) reply {
	o := c.issue.pullJSON()
	p := c.issue.pull
	switch commits := p.baseSHA + p.headSHA; {
	case !c.issue.open():
	case p.tried != commits:
		_, conflict := c.repo.bare.run("merge-tree", "--write-tree", p.baseSHA, p.headSHA)
		p.tried = commits
		p.mergeable = conflict == nil
	case p.mergeable:
		o["mergeable"] = true
		o["mergeable_state"] = c.issue.mergeState()
	default:
		o["mergeable"] = false
		o["mergeable_state"] = "dirty"
	}
	return ok(o)
}

func editPull(c *call) reply { return c.edit("PullRequest", (*issue).pullJSON) }

func createPull(c *call) reply {
	r := c.repo
	p := &pull{
		id:    c.server.nextID(),
		head:  strings.TrimPrefix(c.input.Head, r.owner.Login+":"),
		base:  c.input.Base,
		draft: c.input.Draft,
	}
	if failure, failed := c.checkPull(p); failed {
		return failure
	}
	i := r.addIssue(c.user, *c.input.Title, text(c.input.Body), p)
	if err := i.followBranches(c.user); err != nil {
		return broken(err)
	}
	i.announce(c.user, "opened", object{})
	return created(i.pullJSON())
}

func (c *call) checkPull(p *pull) (failure reply, failed bool) {
	r := c.repo
	custom := func(format string, args ...any) reply {
		return invalid("PullRequest", object{"code": "custom", "message": fmt.Sprintf(format, args...)})
	}
	switch {
	case text(c.input.Title) == "":
		return badField("PullRequest", "title", "missing_field"), true
	case r.tips[p.base] == "":
		return badField("PullRequest", "base", "invalid"), true
	case r.tips[p.head] == "":
		return badField("PullRequest", "head", "invalid"), true
	case p.draft && r.config.NoDrafts:
		return refuse(http.StatusUnprocessableEntity, "Draft pull requests are not supported in this repository."), true
	}
	for _, i := range r.issues {
		if i.pull != nil && i.open() && i.pull.fork == nil && i.pull.head == p.head && i.pull.base == p.base {
			return custom("A pull request already exists for %s:%s.", r.owner.Login, p.head), true
		}
	}
	ahead, err := r.bare.run("rev-list", "--max-count=1", r.tips[p.base]+".."+r.tips[p.head])
	if err != nil {
		return broken(err), true
	}
	if ahead == "" {
		return custom("No commits between %s and %s", p.base, p.head), true
	}
	return c.checkInput("PullRequest")
}

// mergePull is more lenient than GitHub in that it requires no check. An admin who may bypass the rules does so
// without asking, as on GitHub.
func mergePull(c *call) reply {
	if failure, failed := c.checkMerge(); failed {
		return failure
	}
	method := cmp.Or(c.input.MergeMethod, "merge")
	bindsAdmins := func(set Ruleset) bool { return set.BindsAdmins }
	bypasses := c.may(Admin) && !slices.ContainsFunc(c.repo.rulesetsFor(c.issue.pull.base), bindsAdmins)
	if rule := c.issue.brokenRule(method); rule != "" && !bypasses {
		return refuse(http.StatusMethodNotAllowed, rule)
	}
	if err := c.issue.land(c.user, method); err != nil {
		return refuse(http.StatusMethodNotAllowed, "Pull Request is not mergeable: "+err.Error())
	}
	return ok(object{"merged": true, "sha": c.issue.pull.mergeSHA, "message": "Pull Request successfully merged"})
}

// land merges the pull request, and closes the issues that it fixes.
func (i *issue) land(by User, method string) error {
	r := i.repo
	p := i.pull
	sha, err := i.merge(method)
	if err != nil {
		return err
	}
	p.mergeSHA = sha
	p.mergedBy = by.Login
	i.setOpen(by, false, "")
	for _, mention := range closingKeyword.FindAllStringSubmatch(i.body, -1) {
		if fixed := r.issue(mention[1]); fixed != nil && p.base == r.config.DefaultBranch {
			fixed.setOpen(by, false, "completed")
		}
	}
	if r.config.DeletesMergedBranches {
		return r.deleteMergedBranch(by, p)
	}
	return r.afterPush(by)
}

func (i *issue) merge(method string) (sha string, err error) {
	r := i.repo
	p := i.pull
	err = r.bare.inCheckout(r.tips[p.base], func(dir string) error {
		for _, args := range i.mergeCommands(method) {
			if _, err := r.server.git(dir, nil, args...); err != nil {
				return err
			}
		}
		_, err := r.server.git(dir, nil, "push", "origin", "HEAD:refs/heads/"+p.base)
		return err
	})
	if err != nil {
		return "", err
	}
	return r.Head("refs/heads/" + p.base)
}
