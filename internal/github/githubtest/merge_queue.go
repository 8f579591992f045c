package githubtest

import (
	"errors"
	"slices"
	"strings"
)

// mergeRules joins the rules of a branch. methods is empty if no ruleset limits them.
func (r *Repo) mergeRules(branch string) (joined MergeRules, methods []string) {
	joined = r.protections[branch].MergeRules
	for _, set := range r.rulesetsFor(branch) {
		joined.Approvals = max(joined.Approvals, set.Approvals)
		joined.UpToDate = joined.UpToDate || set.UpToDate
		joined.Signatures = joined.Signatures || set.Signatures
		joined.LinearHistory = joined.LinearHistory || set.LinearHistory
		joined.MergeQueue = joined.MergeQueue || set.MergeQueue
		joined.ResolvedConversations = joined.ResolvedConversations || set.ResolvedConversations
		methods = append(methods, set.MergeMethods...)
	}
	return joined, methods
}

// lacksApprovals reports whether the base requires more approvals than the pull request has.
func (i *issue) lacksApprovals() bool {
	approvers := map[string]bool{}
	for _, v := range i.pull.reviews {
		if v.state == "APPROVED" && i.repo.permission(v.author) >= Write {
			approvers[v.author] = true
		}
	}
	rules, _ := i.repo.mergeRules(i.pull.base)
	return len(approvers) < rules.Approvals
}

// threads returns GraphQL's reviewThreads.
func (p *pull) threads() []object {
	starts := filter(p.comments, func(c ReviewComment) bool { return c.InReplyTo == 0 })
	return each(starts, func(c ReviewComment) object { return object{"isResolved": slices.Contains(p.resolved, c.ID)} })
}

// ResolveConversations resolves every conversation on a pull request's diff.
func (r *Repo) ResolveConversations(number int) error {
	return r.changePull(number, func(i *issue) error {
		i.pull.resolved = each(i.pull.comments, func(c ReviewComment) int64 { return c.ID })
		return nil
	})
}

// mergeState returns the mergeable_state of a pull request that has no conflicts. Required checks do not count.
func (i *issue) mergeState() string {
	p := i.pull
	rules, _ := i.repo.mergeRules(p.base)
	unresolved := slices.ContainsFunc(p.threads(), func(thread object) bool { return thread["isResolved"] == false })
	if rules.UpToDate && !rules.MergeQueue {
		if _, err := i.repo.bare.run("merge-base", "--is-ancestor", p.baseSHA, p.headSHA); err != nil {
			return "behind"
		}
	}
	if i.lacksApprovals() || rules.ResolvedConversations && unresolved ||
		rules.Signatures && !i.repo.bare.allSigned(p.headSHA, "^"+p.baseSHA) {
		return "blocked"
	}
	return "clean"
}

// brokenRule returns why the base's rules refuse a merge, or "".
func (i *issue) brokenRule(method string) string {
	rules, methods := i.repo.mergeRules(i.pull.base)
	switch {
	case rules.MergeQueue:
		return "Changes must be made through the merge queue"
	case rules.LinearHistory && method == "merge", len(methods) > 0 && !slices.Contains(methods, method):
		return "This merge method is not allowed on this branch."
	case i.mergeState() != "clean":
		return "Repository rule violations found"
	}
	return ""
}

// allSigned reports whether each commit of a range has a signature.
func (b bareRepo) allSigned(revisions ...string) bool {
	commits, err := b.list(append([]string{"rev-list", "--header"}, revisions...)...)
	return err == nil && !slices.ContainsFunc(commits, func(c string) bool { return !strings.Contains(c, "\ngpgsig ") })
}

// answerAboutPull answers the GraphQL requests about a pull request's merge.
func answerAboutPull(c *call) reply {
	i := c.pullByNodeID()
	if i == nil {
		return graphQLFailure("NOT_FOUND", "Could not resolve to a node with the global id.")
	}
	p := i.pull
	rules, _ := i.repo.mergeRules(p.base)
	switch {
	case strings.HasPrefix(c.input.Query, "query"):
		node := object{
			"merged":              p.mergeSHA != "",
			"isMergeQueueEnabled": rules.MergeQueue,
			"isInMergeQueue":      p.queuedBy != nil,
			"reviewThreads":       object{"nodes": p.threads()},
			"timelineItems":       object{"nodes": []object{{"reason": orNull(p.leftQueueFor)}}},
		}
		if i.lacksApprovals() {
			node["reviewDecision"] = "REVIEW_REQUIRED"
		}
		return ok(object{"data": object{"node": node}})
	case c.accessTo(i.repo) < Write:
		return graphQLFailure("FORBIDDEN", "Resource not accessible")
	case strings.Contains(c.input.Query, "dequeuePullRequest"):
		i.dequeue(c.user, "manual")
	case !rules.MergeQueue || p.draft || p.queuedBy != nil || p.headSHA != c.input.Variables.Head ||
		i.mergeState() != "clean":
		return graphQLFailure("UNPROCESSABLE", "Pull request cannot be added to the queue")
	default:
		i.enqueue(c.user)
	}
	return ok(object{"data": object{}})
}

func (c *call) pullByNodeID() *issue {
	for _, r := range c.server.repos {
		for _, i := range r.issues {
			if i.pull != nil && identified(i.pull.id, object{})["node_id"] == c.input.Variables.ID &&
				c.accessTo(r) > None {
				return i
			}
		}
	}
	return nil
}

func (i *issue) dequeue(by User, reason string) {
	i.pull.queuedBy = nil
	i.pull.leftQueueFor = reason
	i.announce(by, "dequeued", object{"reason": reason})
}

// Enqueue adds a pull request to the merge queue, whatever the rules say.
func (r *Repo) Enqueue(by User, number int) error {
	return r.changePull(number, func(i *issue) error {
		i.enqueue(by)
		return nil
	})
}

func (i *issue) enqueue(by User) {
	i.pull.queuedBy = &by
	i.announce(by, "enqueued", object{})
}

// FinishQueuedMerge merges a pull request that is in the merge queue. With a reason, such as failed_checks, it drops
// the pull request from the queue instead.
func (r *Repo) FinishQueuedMerge(number int, reason string) error {
	return r.changePull(number, func(i *issue) error {
		by := i.pull.queuedBy
		if by == nil {
			return errors.New("the pull request is not in the merge queue")
		}
		if reason != "" {
			i.dequeue(*by, reason)
			return nil
		}
		i.pull.queuedBy = nil
		return i.land(*by, "merge")
	})
}

// UpdateBranch does what GitHub's Update branch button does.
func (r *Repo) UpdateBranch(by User, number int) error {
	return r.changePull(number, func(i *issue) error {
		p := i.pull
		tree, err := r.bare.run("merge-tree", "--write-tree", p.headSHA, p.baseSHA)
		if err != nil {
			return err
		}
		merge, err := r.bare.run("commit-tree", "-p", p.headSHA, "-p", p.baseSHA, "-m", "Merge "+p.base, tree)
		if err != nil {
			return err
		}
		if _, err := r.bare.run("update-ref", "refs/heads/"+p.head, merge); err != nil {
			return err
		}
		return r.afterPush(by)
	})
}

// DeleteMergedBranch deletes the branch of a merged pull request. As on GitHub, the open pull requests into that branch
// then go into the merged one's base.
func (r *Repo) DeleteMergedBranch(by User, number int) error {
	return r.changePull(number, func(merged *issue) error { return r.deleteMergedBranch(by, merged.pull) })
}

func (r *Repo) deleteMergedBranch(by User, merged *pull) error {
	for _, i := range r.issues {
		if i.pull != nil && i.open() && i.pull.base == merged.head {
			i.pull.base = merged.base
			i.announce(by, "edited", object{})
		}
	}
	if _, err := r.bare.run("update-ref", "-d", "refs/heads/"+merged.head); err != nil {
		return err
	}
	return r.afterPush(by)
}
