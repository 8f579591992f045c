package repoconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

const (
	defaultHookTimeout = 30 * time.Second
	maxHookTimeout     = time.Hour
)

// hookEntry is the JSON of one hook, or of a group of hooks that share a matcher.
type hookEntry struct {
	Type, Matcher            string
	Bash, Linux, Command     string
	Powershell, Windows, Osx string
	Exec, Cwd, URL           string
	Args                     []looseString
	Env, Headers             map[string]looseString
	AllowedEnvVars           []string
	TimeoutSec, Timeout      looseString
	Hooks                    []json.RawMessage
}

type entryProblem struct {
	message, fix string
	harmless     bool // The entry is valid, but for another platform.
}

// fill sets the hook's fields from its JSON entry. If the entry is a group, it sets only the matcher.
func (h *Hook) fill(value hujson.Value) *entryProblem {
	var e hookEntry
	if err := json.Unmarshal(value.Pack(), &e); err != nil {
		what := "the entry"
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			what = "the entry's " + quoted(wrong.Field)
		}
		return &entryProblem{
			message: what + " is the wrong kind of JSON value",
			fix:     `Write it like {"matcher": "bash|edit", "bash": "./check.sh", "env": {"MODE": "strict"}}.`,
		}
	}
	text := cmp.Or(e.Matcher, h.Matcher.text)
	if events[h.Event].subject == toolSubject {
		// No tool's name has a space, so "bash | edit" would otherwise match nothing.
		text = strings.ReplaceAll(text, " ", "")
	}
	matcher, err := ParseMatcher(text)
	if err != nil {
		return &entryProblem{
			message: "the matcher is not valid: " + err.Error(),
			fix:     "Use RE2 syntax, which has no lookaround.",
		}
	}
	h.Matcher = matcher
	h.Bash = cmp.Or(e.Bash, e.Linux, e.Command)
	h.Exec = e.Exec
	h.URL = e.URL
	if value.Find("/hooks") != nil {
		if e.Hooks == nil || h.Bash+h.Exec+h.URL != "" {
			return &entryProblem{
				message: "a group holds only a matcher and a list of hooks",
				fix:     "Move the command into the list.",
			}
		}
		return nil
	}
	h.Type = cmp.Or(strings.ToLower(strings.TrimSpace(e.Type)), "command")
	h.Cwd = e.Cwd
	h.AllowedEnvVars = e.AllowedEnvVars
	h.Env = plainStrings(e.Env)
	h.Headers = plainStrings(e.Headers)
	for _, arg := range e.Args {
		h.Args = append(h.Args, string(arg))
	}
	h.Timeout = defaultHookTimeout
	if written := string(cmp.Or(e.TimeoutSec, e.Timeout)); written != "" {
		seconds, _ := strconv.ParseFloat(written, 64)
		h.Timeout = time.Duration(min(seconds, maxHookTimeout.Seconds()) * float64(time.Second))
		if !(seconds > 0) {
			return &entryProblem{
				message: "the timeout " + quoted(written) + " is not a positive number",
				fix:     `Give seconds, as in "timeoutSec": 30.`,
			}
		}
	}
	switch h.Type {
	case "command":
		return h.checkCommand(e)
	case "http":
		return h.checkURL()
	}
	return &entryProblem{
		"hooks of type " + quoted(h.Type) + " are not run",
		`Use "command" or "http".`,
		h.Type == "prompt" || h.Type == "agent",
	}
}

func (h *Hook) checkCommand(e hookEntry) *entryProblem {
	switch {
	case h.Exec != "" && h.Bash+e.Powershell != "":
		return &entryProblem{message: "the entry has both exec and a shell command", fix: "Keep one."}
	case hasText(h.Bash + h.Exec):
		return nil
	case e.Powershell+e.Windows+e.Osx != "":
		return &entryProblem{"the entry has no command for Linux, so it cannot run", `Add "bash".`, true}
	}
	return &entryProblem{message: "the entry has no command", fix: `Add "bash", or "type": "http" with "url".`}
}

// checkURL requires https, but lets plain HTTP to loopback load. The code that runs hooks checks whether that has been
// switched on.
func (h *Hook) checkURL() *entryProblem {
	u, err := url.Parse(h.URL)
	if err == nil && u.Hostname() != "" && (u.Scheme == "https" || h.MayUsePlainHTTP(u)) {
		return nil
	}
	return &entryProblem{message: "the entry's url is not an https address", fix: "Use one that starts with https://."}
}

func plainStrings(loose map[string]looseString) map[string]string {
	if loose == nil {
		return nil
	}
	plain := make(map[string]string, len(loose))
	for key, value := range loose {
		plain[key] = string(value)
	}
	return plain
}
