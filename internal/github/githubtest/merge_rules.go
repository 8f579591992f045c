package githubtest

// MergeRules are the rules that rulesets and classic protection have in common.
type MergeRules struct {
	// Approvals is how many approving reviews a pull request needs.
	Approvals int
	// UpToDate requires that a pull request has the newest commit of its base.
	UpToDate bool

	Signatures, LinearHistory, MergeQueue, ResolvedConversations bool
}

// PatternRule is a rule such as branch_name_pattern or commit_message_pattern. It is listed but not enforced.
type PatternRule struct {
	Type, Operator, Pattern string
	Negate                  bool
}

// listMergeRules passes add each of the ruleset's rules about pull requests, commits and names.
func (set Ruleset) listMergeRules(add func(kind string, parameters object)) {
	if set.RequirePullRequest || set.Approvals > 0 || set.ResolvedConversations || len(set.MergeMethods) > 0 {
		parameters := object{
			"required_approving_review_count":   set.Approvals,
			"required_review_thread_resolution": set.ResolvedConversations,
		}
		if len(set.MergeMethods) > 0 {
			parameters["allowed_merge_methods"] = set.MergeMethods
		}
		add("pull_request", fill(parameters, false,
			"dismiss_stale_reviews_on_push require_code_owner_review require_last_push_approval"))
	}
	if set.Signatures {
		add("required_signatures", nil)
	}
	if set.LinearHistory {
		add("required_linear_history", nil)
	}
	if set.MergeQueue {
		add("merge_queue", fill(object{"grouping_strategy": "ALLGREEN", "merge_method": "MERGE"}, 1,
			`check_response_timeout_minutes max_entries_to_build max_entries_to_merge min_entries_to_merge
			min_entries_to_merge_wait_minutes`))
	}
	for _, rule := range set.Patterns {
		add(rule.Type, object{"operator": rule.Operator, "pattern": rule.Pattern, "negate": rule.Negate})
	}
}

// json renders the protection as an admin sees it. As on GitHub, it does not show the merge queue.
func (p Protection) json(self string) object {
	return object{
		"required_status_checks":           fill(p.checksJSON(), p.UpToDate, "strict"),
		"required_signatures":              object{"enabled": p.Signatures, "url": self + "/required_signatures"},
		"required_linear_history":          object{"enabled": p.LinearHistory},
		"required_conversation_resolution": object{"enabled": p.ResolvedConversations},
		"required_pull_request_reviews": fill(object{"required_approving_review_count": p.Approvals}, false,
			"dismiss_stale_reviews require_code_owner_reviews"),
	}
}
