package firewall

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Policy says where one sandbox or client may go. The zero Policy allows nothing.
type Policy struct {
	// Open allows any request to any public host. It is set for setup steps, and when the firewall is off.
	Open bool
	// Recommended allows reading from the recommended list.
	Recommended bool
	// GitHubURL is the web address of the GitHub host, which may be read even at a private address.
	GitHubURL string
	// Rules allow reading and writing, at public addresses only.
	Rules []Rule
	// PrivateRules also reach private addresses, so only the instance's admins may supply them.
	PrivateRules []Rule
	// Withheld, if set, overrides all of the above.
	Withheld *Withheld
}

// Source is asked for its policy at each request, so that a change reaches sandboxes that are running.
type Source interface{ Current() Policy }

// Current lets a fixed Policy be used as a Source.
func (p Policy) Current() Policy { return p }

// verdict is a policy's decision on a request, made before the host name is resolved.
type verdict struct {
	allowed, mayBePrivate           bool
	reason, suggestion, privateRule string
}

func (p Policy) decide(to origin, req *http.Request) verdict {
	if p.withholds(to, req.URL) {
		return verdict{reason: "an eval may not download anything that could hold the repository's later code"}
	}
	path := req.URL.EscapedPath()
	covers := func(rule Rule) bool { return rule.covers(to, path) }
	if i := slices.IndexFunc(p.PrivateRules, covers); i >= 0 {
		return verdict{allowed: true, mayBePrivate: true, reason: "the rule " + p.PrivateRules[i].String()}
	}
	isGitHub := slices.Contains(githubOrigins(p.GitHubURL), to)
	if !isGitHub && isPrivateLiteral(to.host) {
		return privateBlock(to)
	}
	if i := slices.IndexFunc(p.Rules, covers); i >= 0 {
		return verdict{allowed: true, mayBePrivate: isGitHub, reason: "the rule " + p.Rules[i].String()}
	}
	if p.Open {
		return verdict{allowed: true, mayBePrivate: isGitHub, reason: "any public host is allowed"}
	}
	var listed []Rule
	if p.Recommended && to.hasDefaultPort() {
		listed = recommended()
	}
	if !isGitHub && !slices.ContainsFunc(listed, covers) {
		return unlisted(to, path, slices.Concat(listed, p.Rules, p.PrivateRules))
	}
	if write := writeIn(req, to, isGitHub); write != "" {
		return verdict{
			reason:     fmt.Sprintf("%s is read-only, and %s could write to it", to.host, write),
			suggestion: ruleFor(to, path),
		}
	}
	if isGitHub {
		return verdict{allowed: true, mayBePrivate: true, reason: "the GitHub host"}
	}
	return verdict{allowed: true, reason: "the recommended list"}
}

// unlisted returns the verdict for a request that no rule covers, with a rule to suggest.
func unlisted(to origin, path string, rules []Rule) verdict {
	if !slices.ContainsFunc(rules, func(rule Rule) bool { return rule.coversOrigin(to) }) {
		return verdict{reason: to.String() + " is not on the allowlist", suggestion: ruleFor(to, "")}
	}
	// A host that is listed by path also serves other people's content, so never suggest the whole host.
	blocked := verdict{reason: "only other paths of " + to.host + " are on the allowlist"}
	if top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); top != "" && !mayTraverse(path) {
		blocked.suggestion = ruleFor(to, "/"+top)
	}
	return blocked
}

// ruleFor returns the text of a URL rule that covers the path, or "" if no rule could.
func ruleFor(to origin, escapedPath string) string {
	path, err := normalPath(escapedPath)
	if err != nil || len(path) > maxRecordedPath || !pathWithin(escapedPath, path) {
		return ""
	}
	return Rule{scheme: to.scheme, host: to.host, port: to.port, path: path}.String()
}

// Opened returns a policy that allows any public host, and only the private ones that p allows.
func (p Policy) Opened() Policy {
	return Policy{Open: true, GitHubURL: p.GitHubURL, PrivateRules: p.PrivateRules}
}
