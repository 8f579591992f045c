package repoconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const maxHooks = 256

var settingsFiles = []string{
	".github/copilot/settings.json", ".github/copilot/settings.local.json",
	".claude/settings.json", ".claude/settings.local.json",
}

func (c *Config) loadHooks(r *reader, opts Options) {
	const dir = ".github/hooks"
	files, incomplete := r.find(dir, search{wanted: hasSuffix(".json")})
	strays, _ := r.find(dir, search{wanted: hasSuffix(".jsonc")})
	for _, file := range strays {
		r.report(file).warn(1, "hooks are read only from .json files", "Rename it; comments are allowed there too.")
	}
	if incomplete != nil {
		c.HookFaults = append(c.HookFaults, r.report(dir).add(Error, *incomplete))
	}
	for _, file := range settingsFiles {
		if opts.Local && r.has(file) {
			files = append(files, file)
		}
	}
	for _, file := range files {
		f := hookFile{report: r.report(file), config: c}
		text, p := r.text(file)
		if p == nil {
			p = f.parse(text)
		}
		if p == nil && len(c.Hooks)+len(f.hooks) > maxHooks {
			p = &problem{
				1,
				fmt.Sprintf("brings the hooks to more than %d", maxHooks),
				"Combine them into fewer scripts.",
			}
		}
		if p != nil {
			f.fault(*p)
			continue
		}
		c.Hooks = append(c.Hooks, f.hooks...)
	}
}

// HasHooks reports whether the repository has hooks, whether or not they loaded.
func (c *Config) HasHooks() bool { return len(c.Hooks)+len(c.HookFaults) > 0 }

// hookFile parses one file of hooks.
type hookFile struct {
	*report
	config *Config
	source string
	hooks  []Hook
}

// fault reports an error that may have kept a guard from loading. See Config.HookFaults.
func (f *hookFile) fault(p problem) {
	f.config.HookFaults = append(f.config.HookFaults, f.add(Error, p))
}

// parse returns the problem that rejects the whole file, if there is one.
func (f *hookFile) parse(text string) *problem {
	const fixShape = `Write {"version": 1, "hooks": {"preToolUse": [{"bash": "..."}]}}.`
	root, source, p := parseJSON(text)
	if p != nil {
		return p
	}
	f.source = source
	if root.Value.Kind() != '{' {
		return &problem{1, "is not a JSON object", fixShape}
	}
	if disabled := root.Find("/disableAllHooks"); disabled != nil && disabled.Value.Kind() == 't' {
		f.warn(lineAt(source, disabled.StartOffset), "disableAllHooks turns off the hooks in this file",
			"Remove it to run them.")
		return nil
	}
	isSettings := slices.Contains(settingsFiles, f.file)
	for _, m := range members(root) {
		line := lineAt(source, m.offset)
		switch {
		case m.key == "version" && !isSettings && root.Find("/hooks") != nil:
			if version := strings.Trim(strings.TrimSpace(m.value.String()), `"`); version != "1" && version != "1.0" {
				return &problem{line, "version " + quoted(version) + " is not supported", `Write "version": 1.`}
			}
		case m.key == "hooks" && m.value.Value.Kind() == '{':
			p = f.parseEvents(m.value)
		case withinEdits(1, letters(m.key), "hooks"), eventNamed(m.key) != "":
			return &problem{line, quoted(m.key) + ` is not a "hooks" object with a list for each event`, fixShape}
		}
	}
	if root.Find("/hooks") == nil && !isSettings {
		missing := problem{1, `has no "hooks" object`, fixShape}
		if mentionsGuard(source) {
			return &missing
		}
		f.add(Warning, missing)
	}
	return p
}

// eventNamed returns the event that a key means, whatever its case and punctuation.
func eventNamed(key string) string {
	for name, event := range events {
		if containsFold([]string{name, event.pascal}, letters(key)) {
			return name
		}
	}
	return ""
}

// mentionsGuard reports whether text seems to name an event whose hooks can refuse a tool call.
func mentionsGuard(text string) bool {
	text = letters(text)
	return strings.Contains(text, "pretool") || strings.Contains(text, "beforetool") ||
		strings.Contains(text, "permissionrequest")
}

func (f *hookFile) parseEvents(object hujson.Value) *problem {
	for _, m := range members(object) {
		line := lineAt(f.source, m.offset)
		name := eventNamed(m.key)
		if name == "" {
			unknown := problem{
				line,
				"unknown event " + quoted(m.key) + ", so its hooks never run",
				"Use an event such as preToolUse, postToolUse or agentStop.",
			}
			key := letters(m.key)
			if mentionsGuard(key) || withinEdits(2, key, "pretooluse") || withinEdits(2, key, "permissionrequest") {
				f.fault(unknown)
			} else {
				f.add(Warning, unknown)
			}
			continue
		}
		entries, isArray := elements(m.value)
		if !isArray {
			return &problem{line, m.key + " is not a list", "Put its entries in [ ]."}
		}
		if m.key != name && m.key != events[name].pascal {
			f.warn(line, quoted(m.key)+" was read as "+name, "Spell it that way.")
		}
		pascal := m.key[0] >= 'A' && m.key[0] <= 'Z'
		f.parseEntries(entries, Hook{Event: name, Spelling: m.key, Pascal: pascal, File: f.file})
	}
	return nil
}

// parseEntries adds a hook for each entry. Each starts as a copy of inherited, which has the fields that the entry's
// event or group sets.
func (f *hookFile) parseEntries(entries []hujson.Value, inherited Hook) {
	for _, entry := range entries[:min(len(entries), maxHooks+1)] {
		hook := inherited
		hook.Line = lineAt(f.source, entry.StartOffset)
		p := hook.fill(entry)
		group := entry.Find("/hooks")
		switch {
		case p != nil && events[hook.Event].guard:
			f.fault(problem{hook.Line, p.message, p.fix})
		case p != nil && p.harmless:
			f.warn(hook.Line, p.message, p.fix)
		case p != nil:
			f.fail(hook.Line, p.message, p.fix)
		case group != nil:
			inner, _ := elements(*group)
			f.parseEntries(inner, hook)
		default:
			f.checkMatcher(hook)
			f.hooks = append(f.hooks, hook)
		}
	}
	if len(entries) > maxHooks {
		f.fault(problem{
			lineAt(f.source, entries[maxHooks].StartOffset),
			fmt.Sprintf("a list has more than %d entries", maxHooks),
			"Combine them into fewer scripts.",
		})
	}
}
