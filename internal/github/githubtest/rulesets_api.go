package githubtest

import (
	"net/http"
	"slices"
	"strings"
)

// rulesetInput is as much of a new ruleset as the stand-in follows: one pattern of branches, and the rule on pull
// requests. Any bypass actor stands for the admins.
type rulesetInput struct {
	BypassActors []object `json:"bypass_actors"`
	Conditions   struct {
		RefName struct{ Include []string } `json:"ref_name"`
	}
	Rules []struct {
		Type       string
		Parameters struct {
			Methods   []string `json:"allowed_merge_methods"`
			Approvals int      `json:"required_approving_review_count"`
		}
	}
}

func createRuleset(c *call) reply {
	in := c.input.rulesetInput
	if len(in.Conditions.RefName.Include) != 1 || len(in.Rules) != 1 || in.Rules[0].Type != "pull_request" {
		return refuse(http.StatusUnprocessableEntity, "The stand-in takes one pattern and one pull_request rule.")
	}
	set := Ruleset{
		id:                 c.server.nextID(),
		Branches:           strings.TrimPrefix(in.Conditions.RefName.Include[0], "refs/heads/"),
		RequirePullRequest: true,
		MergeRules:         MergeRules{Approvals: in.Rules[0].Parameters.Approvals},
		MergeMethods:       in.Rules[0].Parameters.Methods,
		BindsAdmins:        len(in.BypassActors) == 0,
	}
	c.repo.rulesets = append(c.repo.rulesets, set)
	return created(object{"id": set.id, "name": c.input.Name, "source": c.repo.Name, "enforcement": "active"})
}

func deleteRuleset(c *call) reply {
	at := slices.IndexFunc(c.repo.rulesets, func(set Ruleset) bool { return c.pathHasID("ruleset_id", set.id) })
	if at < 0 {
		return notFound
	}
	c.repo.rulesets = slices.Delete(c.repo.rulesets, at, at+1)
	return reply{status: http.StatusNoContent}
}

// Rulesets returns the repository's rulesets.
func (r *Repo) Rulesets() []Ruleset {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return slices.Clone(r.rulesets)
}
