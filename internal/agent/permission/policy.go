// Package permission decides whether a tool call may run. It breaks a call into the commands, paths and
// URLs that it needs, judges each against the patterns, and answers with the worst verdict.
package permission

import (
	"context"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/untrusted"
)

// Verdict says who may let a call run. Greater values are stricter.
type Verdict int

const (
	// Allowed calls run.
	Allowed Verdict = iota
	// Unapproved means that nothing allows the call. A hook or a person may.
	Unapproved
	// Asked means that an ask rule matches. Only a person may allow the call.
	Asked
	// Denied means that a deny rule matches, or that a path is outside the allowed directories. Nobody may
	// allow the call.
	Denied
)

func (v Verdict) String() string { return [...]string{"allowed", "unapproved", "asked", "denied"}[v] }

// The kinds of permission.
const (
	Shell = "shell"
	Read  = "read"
	Write = "write"
	URL   = "url"
	MCP   = "mcp"
)

// Decision is a verdict and the reason for it.
type Decision struct {
	Verdict Verdict
	// Kind is the kind of permission that was refused. For an allowed call it is the tool's kind.
	Kind string
	// Reason names the part refused and the rule, for the model and for people.
	Reason string
	// Suggest is the command-line flag that would allow the refused part, if there is such a flag.
	Suggest string
}

// Policy is the rules of one session. It is safe for concurrent use.
type Policy struct {
	// A Deny rule always wins. An Allow rule overrides an Ask rule only if it is at least as specific.
	Allow, Deny, Ask []Pattern
	// These allow everything that Deny and Ask do not restrict. A server sets all three.
	AllowAllTools, AllowAllPaths, AllowAllURLs bool
	// AsksAlways makes every call that needs any permission Unapproved, regardless of the other fields.
	AsksAlways bool
	// Root is the working directory. Dirs lists the other directories that calls may use.
	Root string
	Dirs []string
	// Home is what ~ means in commands and patterns.
	Home string
	// Resolve follows symlinks as ResolveLocally does, which is the default. A decision calls it at most once.
	Resolve func(ctx context.Context, paths []string) ([]string, error)
}

// need is one thing that a call needs permission for: running a command, using a path, contacting a URL or
// calling an MCP tool.
type need struct {
	kind string
	// action completes the phrase "nothing allows ...".
	action string
	// subject is the command's name or the URL, if known.
	subject string
	// restrictedBy reports whether a deny or ask rule might apply. admittedBy reports whether an allow rule
	// certainly applies.
	restrictedBy, admittedBy func(Pattern) bool
	// preapproved means that no allow rule is needed. Deny and ask rules still apply.
	preapproved bool
	// outside means that the path is outside the allowed directories.
	outside bool
	// note is added to a refusal's reason when the rules alone would not explain the refusal.
	note    string
	suggest string
}

// Decide judges one call. It returns an error only if Resolve fails, and the decision is then a denial.
func (p *Policy) Decide(ctx context.Context, r Request) (Decision, error) {
	worst := Decision{Kind: r.kind()}
	if p.AsksAlways && worst.Kind != "" {
		return Decision{Verdict: Unapproved, Kind: worst.Kind, Reason: "Every call needs approval."}, nil
	}
	if p.allowsAll() && len(p.Deny)+len(p.Ask) == 0 {
		return worst, nil
	}
	needs, accesses := p.analyze(r)
	pathNeeds, err := p.pathNeeds(ctx, accesses)
	if err != nil {
		return Decision{Verdict: Denied, Kind: worst.Kind, Reason: "The call's paths could not be resolved."}, err
	}
	for _, n := range append(needs, pathNeeds...) {
		if d := p.judge(n); d.Verdict > worst.Verdict {
			worst = d
		}
	}
	return worst, nil
}

func (p *Policy) allowsAll() bool { return p.AllowAllTools && p.AllowAllPaths && p.AllowAllURLs }

// judge applies the rules to one need: deny rules first, then the allowed directories, then ask rules, then
// allow rules.
func (p *Policy) judge(n need) Decision {
	refuse := func(verdict Verdict, suggest, format string, args ...any) Decision {
		reason := fmt.Sprintf(format, args...)
		if n.note != "" {
			reason += " " + n.note
		}
		return Decision{Verdict: verdict, Kind: n.kind, Reason: reason, Suggest: suggest}
	}
	if i := slices.IndexFunc(p.Deny, n.restrictedBy); i >= 0 {
		return refuse(Denied, "", "The rule %s denies %s.", p.Deny[i], n.action)
	}
	if n.outside {
		return refuse(Denied, n.suggest, "The session may not go outside %s, which rules out %s.", p.Root, n.action)
	}
	for _, ask := range p.Ask {
		excepts := func(allow Pattern) bool { return p.narrowness(allow) >= p.narrowness(ask) && n.admittedBy(allow) }
		if n.restrictedBy(ask) && !slices.ContainsFunc(p.Allow, excepts) {
			return refuse(Asked, "", "The rule %s needs a person to approve %s.", ask, n.action)
		}
	}
	if !n.preapproved && !slices.ContainsFunc(p.Allow, n.admittedBy) {
		return refuse(Unapproved, n.suggest, "No rule allows %s.", n.action)
	}
	return Decision{}
}

// narrowness measures how specific a rule is. It is comparable only between rules of one kind that match
// the same thing.
func (p *Policy) narrowness(rule Pattern) int {
	if rule.path != "" {
		return len(p.absolute(rule.path))
	}
	return len(rule.words) + len(rule.tool) + rule.site.narrowness()
}

// quoted shortens text from the model to one line and puts it in backticks, for use in a reason.
func quoted(text string) string { return "`" + untrusted.Line(text, 160) + "`" }

func allowToolFlag(pattern string) string { return flagWith("--allow-tool", pattern) }
