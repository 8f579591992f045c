package github

import (
	"context"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/fault"
)

// Mergeability is whether a pull request merges without conflicts.
type Mergeability int

// GitHub tries the merge in the background, when it is first asked after either branch has moved.
const (
	MergeabilityUnknown Mergeability = iota
	MergesCleanly
	Conflicts
)

// settleWaits are the pauses between the reads of a pull request whose mergeability is unknown.
var settleWaits = []time.Duration{100 * time.Millisecond, time.Second, 2 * time.Second}

// SettledPullRequest is like PullRequest, but gives GitHub a few seconds to try the merge.
func (c *Client) SettledPullRequest(ctx context.Context, repo string, number int) (PullRequest, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return PullRequest{}, err
	}
	pull, err := r.settledPull(ctx, number)
	return pull, r.classify(err, "reading the pull request %s#%d", r, number)
}

func (r repoClient) settledPull(ctx context.Context, number int) (PullRequest, error) {
	for tries := 0; ; tries++ {
		response, err := r.getPull(ctx, number)
		pull := response.pullRequest()
		if err != nil || !pull.Open || pull.Mergeability != MergeabilityUnknown || tries == len(settleWaits) {
			return pull, err
		}
		select {
		case <-time.After(settleWaits[tries]):
		case <-ctx.Done():
			return pull, ctx.Err()
		}
	}
}

// MergeStatus is how a pull request stands under the rules of its base.
type MergeStatus struct {
	// Methods are the allowed merge methods, in order of preference.
	Methods []string
	// Blockers are sentences, each with a reason why the rules do not allow a merge now.
	Blockers []string
	// HasQueue means that the base takes merges only through a merge queue.
	HasQueue bool
	// Queued means that the pull request is in that queue, or has just been merged.
	Queued bool
	// LeftQueueFor is GitHub's reason for the last removal from the queue, if there was one.
	LeftQueueFor string
}

const mergeStatusQuery = `query($id: ID!) { node(id: $id) { ... on PullRequest {
	merged isMergeQueueEnabled isInMergeQueue reviewDecision
	reviewThreads(last: 100) { nodes { isResolved } }
	timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
		nodes { ... on RemovedFromMergeQueueEvent { reason } } } } } }`

// pullDetails is what only GraphQL says about a pull request.
type pullDetails struct {
	Merged, IsMergeQueueEnabled, IsInMergeQueue bool
	ReviewDecision                              string
	ReviewThreads                               struct{ Nodes []struct{ IsResolved bool } }
	TimelineItems                               struct{ Nodes []struct{ Reason string } }
}

func (c *Client) pullDetails(ctx context.Context, repo string, pull PullRequest) (pullDetails, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return pullDetails{}, err
	}
	var data struct{ Node pullDetails }
	err = r.graphQL(ctx, mergeStatusQuery, map[string]string{"id": pull.NodeID}, &data)
	return data.Node, r.classify(err, "reading the merge status of %s#%d", r, pull.Number)
}

// MergeStatus reads what the base's rules say about an open pull request. behind means that the base has commits which
// the head lacks. Nobody's right to bypass a rule counts.
func (c *Client) MergeStatus(ctx context.Context, repo string, pull PullRequest, behind bool) (MergeStatus, error) {
	rules, err := c.BranchRules(ctx, repo, pull.BaseRef)
	if err != nil {
		return MergeStatus{}, err
	}
	details, err := c.pullDetails(ctx, repo, pull)
	if err != nil {
		return MergeStatus{}, err
	}
	rules.MergeQueue = rules.MergeQueue || details.IsMergeQueueEnabled
	status := MergeStatus{
		Methods:  rules.MergeMethods,
		Blockers: blockers(pull, details, rules, behind),
		HasQueue: rules.MergeQueue,
		Queued:   details.IsInMergeQueue || details.Merged,
	}
	for _, removal := range details.TimelineItems.Nodes {
		status.LeftQueueFor = removal.Reason
	}
	return status, nil
}

// blockers checks each rule that it can, besides GitHub's verdict, since GitHub does not document whether that verdict
// allows for the reader's right to bypass.
func blockers(pull PullRequest, details pullDetails, rules BranchRules, behind bool) (found []string) {
	// A merge queue brings a pull request up to date itself.
	if !rules.MergeQueue && (pull.MergeState == "behind" || behind && rules.UpToDate) {
		found = append(found, "The branch must be up to date with "+pull.BaseRef+". Choose “Update branch”.")
	}
	blocked := pull.MergeState == "blocked"
	switch {
	case details.ReviewDecision == "REVIEW_REQUIRED":
		found = append(found, reviewsNeeded(rules))
	case details.ReviewDecision == "CHANGES_REQUESTED" && (blocked || rules.Approvals > 0):
		found = append(found, "A reviewer has requested changes on GitHub.")
	}
	unresolved := 0
	for _, thread := range details.ReviewThreads.Nodes {
		if !thread.IsResolved {
			unresolved++
		}
	}
	if unresolved > 0 && rules.ResolvedConversations {
		found = append(found, fmt.Sprintf("Every conversation must be resolved on GitHub (%d still open).", unresolved))
	}
	// GitHub may call a pull request blocked only because of the queue, which names any other cause when it refuses.
	if rules.MergeQueue {
		return found
	}
	if len(rules.MergeMethods) == 0 {
		found = append(found, "The repository's settings and the rules of "+pull.BaseRef+" leave no merge method.")
	}
	if blocked && len(found) == 0 {
		found = append(found, "A rule of "+pull.BaseRef+" is not met. The pull request on GitHub says which.")
	}
	return found
}

func reviewsNeeded(rules BranchRules) string {
	needed := "an approving review"
	if rules.Approvals > 1 {
		needed = fmt.Sprintf("%d approving reviews", rules.Approvals)
	}
	if rules.CodeOwnerReview {
		needed += ", with the approval of the code owners"
	}
	return "GitHub requires " + needed + "."
}

const dequeueMutation = `mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }`

// Dequeue takes a pull request out of the merge queue, if it is there.
func (c *Client) Dequeue(ctx context.Context, repo string, number int) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	pull, err := c.PullRequest(ctx, repo, number)
	if err != nil {
		return err
	}
	details, err := c.pullDetails(ctx, repo, pull)
	if err != nil || !details.IsInMergeQueue {
		return err
	}
	err = r.graphQL(ctx, dequeueMutation, map[string]string{"id": pull.NodeID}, nil)
	return r.classify(err, "taking %s#%d out of the merge queue", r, number)
}

// PullRequest reads the pull request as the person, for whom its MergeState can differ from Handoff's. It returns an
// error unless GitHub has decided whether the reviewed commit can be merged into the same base.
func (r Reviewer) PullRequest(ctx context.Context) (PullRequest, error) {
	pull, err := r.repo.settledPull(ctx, r.pull.Number)
	switch {
	case err != nil:
		return pull, r.classify(err, "reading")
	case pull.HeadSHA != r.pull.HeadSHA || pull.BaseRef != r.pull.BaseRef:
		return pull, ErrHeadMoved
	case pull.Open && (pull.Mergeability == MergeabilityUnknown || pull.MergeState == "unknown"):
		return pull, fault.Permanent("Try again in a moment.", "GitHub has not yet worked out whether it can be merged")
	}
	return pull, nil
}

const enqueueMutation = `mutation($id: ID!, $head: GitObjectID!) {
	enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }`

// Enqueue adds the pull request to the end of its base's merge queue, unless its head has moved.
func (r Reviewer) Enqueue(ctx context.Context) error {
	variables := map[string]string{"id": r.pull.NodeID, "head": r.pull.HeadSHA}
	return r.classify(r.repo.graphQL(ctx, enqueueMutation, variables, nil), "queueing")
}
