package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// RequiredCheck names a check. With an AppID, only that app's report counts.
type RequiredCheck struct {
	Name  string
	AppID int64
}

// Protection is classic branch protection. It rejects every direct push to its branch.
type Protection struct {
	RequiredChecks []RequiredCheck
	MergeRules
}

// Ruleset is a set of rules for some branches. In its patterns, * matches any text, slashes included.
type Ruleset struct {
	// Branches is a pattern. Empty means every branch.
	Branches       string
	RequiredChecks []RequiredCheck
	// RestrictCreation rejects a push that creates a branch, and RequirePullRequest one that moves it.
	RestrictCreation, RequirePullRequest bool
	// RestrictedPaths rejects a push whose new commits touch a matching file.
	RestrictedPaths []string
	// OtherRules are rule types that are listed but not enforced, such as code_scanning or copilot_code_review.
	OtherRules []string
	// RequiredWorkflows are paths, and RequiredScanners are code scanning tools. They are listed but not enforced.
	RequiredWorkflows, RequiredScanners []string
	MergeRules
	// MergeMethods, if set, are the only ones allowed.
	MergeMethods []string
	Patterns     []PatternRule
	// BindsAdmins keeps an admin's merge from bypassing the branch's rules.
	BindsAdmins bool

	id int64
}

// Protect protects a branch.
func (r *Repo) Protect(branch string, protection Protection) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.protections[branch] = protection
}

// AddRuleset adds an active ruleset. No push bypasses it.
func (r *Repo) AddRuleset(ruleset Ruleset) {
	r.server.mu.Lock()
	defer r.server.unlock()
	ruleset.id = r.server.nextID()
	r.rulesets = append(r.rulesets, ruleset)
}

func matches(pattern, text string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

func (r *Repo) rulesetsFor(branch string) []Ruleset {
	return filter(r.rulesets, func(set Ruleset) bool { return matches(cmp.Or(set.Branches, "*"), branch) })
}

// judge returns why a push is rejected, or nil.
func (push pushRequest) judge(r *Repo) (*rejection, error) {
	for _, u := range push.updates {
		branch, isBranch := strings.CutPrefix(u.ref, "refs/heads/")
		if !isBranch {
			continue
		}
		if _, protected := r.protections[branch]; protected {
			detail := "error: GH006: Protected branch update failed for " + u.ref + ".\n\n" +
				"- Changes must be made through a pull request.\n"
			return &rejection{"protected branch hook declined", detail}, nil
		}
		for _, set := range r.rulesetsFor(branch) {
			violation, err := set.violation(r, u, push.pack)
			if err != nil {
				return nil, err
			}
			if violation != "" {
				return &rejection{"push declined due to repository rule violations", fmt.Sprintf(
					"error: GH013: Repository rule violations found for %s.\n\n- %s\n\n", u.ref, violation)}, nil
			}
		}
	}
	return nil, nil
}

// violation returns the message for the first of the ruleset's rules that an update breaks, or "".
func (set Ruleset) violation(r *Repo, u refUpdate, pack []byte) (string, error) {
	switch {
	case set.RestrictCreation && u.creates():
		return "Cannot create ref due to creations being restricted.", nil
	case set.RequirePullRequest && !u.creates():
		return "Changes must be made through a pull request.", nil
	case len(set.RestrictedPaths) == 0 && !set.Signatures:
		return "", nil
	}
	touched, err := r.bare.touchedBy(u, pack)
	if err == nil && set.Signatures && !u.deletes() && !r.bare.allSigned(u.to, "--not", "--all") {
		return "Commits must have verified signatures.", nil
	}
	for _, path := range touched {
		if slices.ContainsFunc(set.RestrictedPaths, func(pattern string) bool { return matches(pattern, path) }) {
			return "File path is restricted.\n  Found 1 violation:\n\n  " + path, nil
		}
	}
	return "", err
}

func listRules(c *call) reply {
	var rules []object
	for _, set := range c.repo.rulesetsFor(c.PathValue("branch")) {
		add := func(kind string, parameters object) {
			rule := object{
				"type":                kind,
				"ruleset_id":          set.id,
				"ruleset_source_type": "Repository",
				"ruleset_source":      c.repo.Name,
			}
			if parameters != nil {
				rule["parameters"] = parameters
			}
			rules = append(rules, rule)
		}
		for _, kind := range set.OtherRules {
			add(kind, nil)
		}
		for _, path := range set.RequiredWorkflows {
			add("workflows", object{"workflows": []object{{"path": path, "repository_id": c.repo.id}}})
		}
		for _, tool := range set.RequiredScanners {
			scanner := fill(object{"tool": tool}, "all", "alerts_threshold security_alerts_threshold")
			add("code_scanning", object{"code_scanning_tools": []object{scanner}})
		}
		if set.RestrictCreation {
			add("creation", nil)
		}
		set.listMergeRules(add)
		if len(set.RestrictedPaths) > 0 {
			add("file_path_restriction", object{"restricted_file_paths": set.RestrictedPaths})
		}
		if len(set.RequiredChecks) > 0 || set.UpToDate {
			add("required_status_checks", object{
				"strict_required_status_checks_policy": set.UpToDate,
				"required_status_checks":               each(set.RequiredChecks, RequiredCheck.ruleJSON),
			})
		}
	}
	return ok(pageOf(c, rules))
}

func (q RequiredCheck) ruleJSON() object {
	if q.AppID == 0 {
		return object{"context": q.Name}
	}
	return object{"context": q.Name, "integration_id": q.AppID}
}

func (p Protection) checksJSON() object {
	enforcement := "everyone"
	if len(p.RequiredChecks) == 0 {
		enforcement = "off"
	}
	return object{
		"enforcement_level": enforcement,
		"contexts":          each(p.RequiredChecks, func(q RequiredCheck) string { return q.Name }),
		"checks": each(p.RequiredChecks,
			func(q RequiredCheck) object { return object{"context": q.Name, "app_id": orNull(q.AppID)} }),
	}
}

func getProtection(c *call) reply {
	protection, protected := c.repo.protections[c.PathValue("branch")]
	switch {
	case !c.may(Admin):
		return notFound
	case !protected:
		return refuse(http.StatusNotFound, "Branch not protected")
	}
	return ok(protection.json(c.server.URL + c.URL.Path))
}

func getBranch(c *call) reply {
	name := c.PathValue("branch")
	sha, exists := c.repo.tips[name]
	if !exists {
		return refuse(http.StatusNotFound, "Branch not found")
	}
	commit, err := commitJSON(c.repo, sha)
	if err != nil {
		return broken(err)
	}
	protection, protected := c.repo.protections[name]
	self := c.repo.apiURL("/branches/%s", name)
	return ok(object{
		"name":           name,
		"commit":         commit,
		"protected":      protected || len(c.repo.rulesetsFor(name)) > 0,
		"protection_url": self + "/protection",
		"protection":     object{"enabled": protected, "required_status_checks": protection.checksJSON()},
		"_links":         object{"self": self, "html": c.repo.URL},
	})
}
