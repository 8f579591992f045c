package github

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// MergeMethods are GitHub's merge methods, in the order in which Handoff prefers them.
var MergeMethods = []string{"merge", "squash", "rebase"}

// BranchRules is what rulesets, classic protection and the repository's settings together demand of a branch. It
// ignores anybody's right to bypass them.
//
// GitHub shows classic protection only to admins and to the App, and only once the branch exists. Its merge queue shows
// only in a pull request's MergeStatus.
type BranchRules struct {
	// MergeMethods are the allowed ones, in order of preference.
	MergeMethods []string
	// Approvals is how many approving reviews a pull request needs.
	Approvals int

	Signatures, MergeQueue, UpToDate, ResolvedConversations, CodeOwnerReview bool
	// RestrictsCreation means that the branch may not be created.
	RestrictsCreation bool

	BranchNames, CommitMessages, AuthorEmails, CommitterEmails []Pattern
}

// Pattern is a rule about a name or a message.
type Pattern struct {
	// Operator is starts_with, ends_with, contains or regex.
	Operator, Pattern string
	// Negate means that the text must not match.
	Negate bool
}

// Allows reports whether text satisfies the rule. A pattern that Handoff cannot read allows everything.
func (p Pattern) Allows(text string) bool {
	switch p.Operator {
	case "starts_with":
		return strings.HasPrefix(text, p.Pattern) != p.Negate
	case "ends_with":
		return strings.HasSuffix(text, p.Pattern) != p.Negate
	case "contains":
		return strings.Contains(text, p.Pattern) != p.Negate
	case "regex":
		matches, err := regexp.MatchString(p.Pattern, text)
		return err != nil || matches != p.Negate
	}
	return true
}

// String words the rule, as in `must start with "team/"`.
func (p Pattern) String() string {
	must := "must "
	if p.Negate {
		must = "must not "
	}
	verbs := map[string]string{
		"starts_with": "start with",
		"ends_with":   "end with",
		"contains":    "contain",
		"regex":       "match",
	}
	return must + verbs[p.Operator] + ` "` + p.Pattern + `"`
}

// BranchRules reads the rules for a branch, which need not exist.
func (c *Client) BranchRules(ctx context.Context, repo, branch string) (BranchRules, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return BranchRules{}, err
	}
	rules, protectionSeen, err := r.branchRules(ctx, branch)
	if err != nil {
		return rules, err
	}
	var settings repositoryResponse
	if _, err := r.readIfOffered(ctx, "", "the merge methods", &settings); err != nil {
		return rules, err
	}
	for i, allowed := range []*bool{settings.AllowMergeCommit, settings.AllowSquashMerge, settings.AllowRebaseMerge} {
		if allowed != nil && !*allowed {
			rules.forbid(MergeMethods[i])
		}
	}
	if rules.Signatures {
		rules.forbid("rebase") // GitHub cannot sign the commits that it rebases.
	}
	if protectionSeen || len(rules.MergeMethods) == 1 {
		return rules, nil
	}
	hidden, err := r.hasClassicProtection(ctx, branch)
	if hidden {
		rules.forbid("merge") // The protection may require linear history, which an admin's merge would bypass.
	}
	return rules, err
}

// hasClassicProtection asks the branch itself, which tells any reader that much.
func (r repoClient) hasClassicProtection(ctx context.Context, branch string) (bool, error) {
	var found struct{ Protection struct{ Enabled bool } }
	_, err := r.readIfOffered(ctx, "/branches/"+url.PathEscape(branch), "a branch", &found)
	return found.Protection.Enabled, err
}

// branchRules is BranchRules without the repository's settings. It also reports whether it saw classic protection.
func (r repoClient) branchRules(ctx context.Context, branch string) (rules BranchRules, protectionSeen bool, _ error) {
	rules.MergeMethods = slices.Clone(MergeMethods)
	listed, err := r.rules(ctx, branch)
	if err != nil {
		return rules, false, err
	}
	for _, rule := range listed {
		rules.addRule(rule)
	}
	var protection classicProtection
	path := "/branches/" + url.PathEscape(branch) + "/protection"
	protectionSeen, err = r.readIfOffered(ctx, path, "a branch's protection", &protection)
	rules.addProtection(protection)
	return rules, protectionSeen, err
}

// rulesetRule replaces go-github's type, with which one unknown rule type fails the whole listing.
type rulesetRule struct {
	Type       string
	Parameters struct {
		Operator, Pattern     string
		Negate                bool
		Methods               []string `json:"allowed_merge_methods"`
		Approvals             int      `json:"required_approving_review_count"`
		CodeOwnerReview       bool     `json:"require_code_owner_review"`
		ResolvedConversations bool     `json:"required_review_thread_resolution"`
		UpToDate              bool     `json:"strict_required_status_checks_policy"`

		Checks []struct {
			Context       string
			IntegrationID int64 `json:"integration_id"`
		} `json:"required_status_checks"`
		Workflows []struct{ Path string }
		Scanners  []struct{ Tool string } `json:"code_scanning_tools"`
	}
}

func (r repoClient) rules(ctx context.Context, branch string) ([]rulesetRule, error) {
	rules, err := listAs[rulesetRule](ctx, r, "/rules/branches/"+url.PathEscape(branch), nil)
	err = r.classify(err, "reading the rules for %s in %s", branch, r)
	if IsUnavailable(err) {
		return nil, nil // Older servers, and private repositories on the free plan, have no rulesets.
	}
	return rules, err
}

func (b *BranchRules) addRule(rule rulesetRule) {
	given := rule.Parameters
	pattern := Pattern{Operator: given.Operator, Pattern: given.Pattern, Negate: given.Negate}
	switch rule.Type {
	case "creation":
		b.RestrictsCreation = true
	case "required_signatures":
		b.Signatures = true
	case "required_linear_history":
		b.forbid("merge")
	case "merge_queue":
		b.MergeQueue = true
	case "required_status_checks":
		b.UpToDate = b.UpToDate || given.UpToDate
	case "pull_request":
		b.Approvals = max(b.Approvals, given.Approvals)
		b.CodeOwnerReview = b.CodeOwnerReview || given.CodeOwnerReview
		b.ResolvedConversations = b.ResolvedConversations || given.ResolvedConversations
		for _, method := range MergeMethods {
			if len(given.Methods) > 0 && !slices.Contains(given.Methods, method) {
				b.forbid(method)
			}
		}
	case "branch_name_pattern":
		b.BranchNames = append(b.BranchNames, pattern)
	case "commit_message_pattern":
		b.CommitMessages = append(b.CommitMessages, pattern)
	case "commit_author_email_pattern":
		b.AuthorEmails = append(b.AuthorEmails, pattern)
	case "committer_email_pattern":
		b.CommitterEmails = append(b.CommitterEmails, pattern)
	}
}

type classicProtection struct {
	Checks        struct{ Strict bool }  `json:"required_status_checks"`
	Signatures    struct{ Enabled bool } `json:"required_signatures"`
	LinearHistory struct{ Enabled bool } `json:"required_linear_history"`
	Conversations struct{ Enabled bool } `json:"required_conversation_resolution"`
	Reviews       struct {
		Count      int  `json:"required_approving_review_count"`
		CodeOwners bool `json:"require_code_owner_reviews"`
	} `json:"required_pull_request_reviews"`
}

func (b *BranchRules) addProtection(p classicProtection) {
	b.UpToDate = b.UpToDate || p.Checks.Strict
	b.Signatures = b.Signatures || p.Signatures.Enabled
	b.ResolvedConversations = b.ResolvedConversations || p.Conversations.Enabled
	b.CodeOwnerReview = b.CodeOwnerReview || p.Reviews.CodeOwners
	b.Approvals = max(b.Approvals, p.Reviews.Count)
	if p.LinearHistory.Enabled {
		b.forbid("merge")
	}
}

func (b *BranchRules) forbid(method string) {
	b.MergeMethods = slices.DeleteFunc(b.MergeMethods, func(allowed string) bool { return allowed == method })
}
