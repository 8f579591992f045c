package repoconfig

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/untrusted"
)

// Hook is a command or a URL to call on an event.
type Hook struct {
	Event    string // The camelCase name, whatever the spelling.
	Spelling string // The key as written.
	Pascal   bool   // The key is PascalCase, so the hook gets payloads in Claude's format.
	File     string
	Line     int
	Type     string // "command" or "http"
	Matcher  Matcher

	Bash, Exec string
	Args       []string
	Cwd        string
	Env        map[string]string

	URL            string
	Headers        map[string]string
	AllowedEnvVars []string

	Timeout time.Duration
}

// Matches reports whether the hook applies to a subject: a tool's runtime name, an agent's name,
// a trigger or a type of notification. Events without a subject always match.
func (h Hook) Matches(subject string) bool {
	kind := events[h.Event].subject
	pattern := h.Matcher.pattern
	if kind == noSubject || pattern == nil {
		return true
	}
	if kind != toolSubject || !h.Pascal {
		return pattern.MatchString(subject)
	}
	if slices.Contains(strings.Split(h.Matcher.text, "|"), subject) {
		return true
	}
	return pattern.MatchString(ClaudeName(subject)) || subject == "task" && pattern.MatchString("Task")
}

// MayUsePlainHTTP reports whether the hook may call u without TLS. That requires a loopback address, and a hook that
// neither guards tool calls nor sends variables.
func (h Hook) MayUsePlainHTTP(u *url.URL) bool {
	return u.Scheme == "http" && untrusted.IsLoopback(u.Hostname()) && !events[h.Event].guard &&
		len(h.AllowedEnvVars) == 0
}

// Matcher is the pattern that a hook's subject must match. The zero value matches everything.
type Matcher struct {
	text    string
	pattern *regexp.Regexp
}

// ParseMatcher compiles a matcher as a hooks file has it.
func ParseMatcher(text string) (Matcher, error) {
	if strings.Trim(text, "*") == "" {
		return Matcher{text: text}, nil
	}
	// Compile it alone first. Otherwise a matcher such as "a)|(b" could escape the anchors.
	if _, err := regexp.Compile(text); err != nil {
		return Matcher{}, err
	}
	pattern, err := regexp.Compile("^(?:" + text + ")$")
	return Matcher{text: text, pattern: pattern}, err
}

func (m Matcher) String() string { return m.text }

// ClaudeName returns Claude's name for a tool, which the payloads of PascalCase hooks use.
func ClaudeName(runtimeName string) string {
	switch runtimeName {
	case "bash", "powershell":
		return "Bash"
	case "view":
		return "Read"
	case "create":
		return "Write"
	case "edit", "str_replace_editor", "apply_patch":
		return "Edit"
	case "grep", "rg":
		return "Grep"
	case "glob":
		return "Glob"
	case "web_fetch":
		return "WebFetch"
	case "web_search":
		return "WebSearch"
	case "ask_user":
		return "AskUserQuestion"
	case "update_todo":
		return "TodoWrite"
	case "task":
		return "Agent"
	}
	return runtimeName
}

// subjectKind says what an event's matcher is compared with.
type subjectKind int

const (
	otherSubject subjectKind = iota
	toolSubject
	noSubject
)

// events describes each hook event, by its camelCase name.
var events = map[string]struct {
	pascal  string
	subject subjectKind
	guard   bool // The event's hooks can refuse a tool call. They are called guards.
}{
	"sessionStart":          {"SessionStart", noSubject, false},
	"sessionEnd":            {"SessionEnd", noSubject, false},
	"userPromptSubmitted":   {"UserPromptSubmit", noSubject, false},
	"userPromptTransformed": {"UserPromptTransformed", noSubject, false},
	"preToolUse":            {"PreToolUse", toolSubject, true},
	"postToolUse":           {"PostToolUse", toolSubject, false},
	"postToolUseFailure":    {"PostToolUseFailure", toolSubject, false},
	"permissionRequest":     {"PermissionRequest", toolSubject, true},
	"agentStop":             {"Stop", noSubject, false},
	"subagentStart":         {"SubagentStart", otherSubject, false},
	"subagentStop":          {"SubagentStop", noSubject, false},
	"errorOccurred":         {"ErrorOccurred", noSubject, false},
	"preCompact":            {"PreCompact", otherSubject, false},
	"notification":          {"Notification", otherSubject, false},
}
