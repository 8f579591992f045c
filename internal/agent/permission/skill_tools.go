package permission

import "strings"

// WithSkillTools returns a copy of the policy that also allows what a skill lists under allowed-tools. An entry is a
// pattern, or a tool as Claude Code or a profile names it, such as Bash(git add:*) or tickets/find. One that is neither
// allows nothing.
func (p *Policy) WithSkillTools(entries []string) *Policy {
	wider := *p
	wider.Allow = append([]Pattern(nil), p.Allow...)
	for _, entry := range entries {
		if entry == "*" {
			wider.AllowAllTools = true
		} else if pattern, err := parsePattern(patternFor(entry)); err == nil {
			wider.Allow = append(wider.Allow, pattern)
		}
	}
	return &wider
}

// patternFor rewrites an entry of allowed-tools as a pattern.
func patternFor(entry string) string {
	name, argument, _ := strings.Cut(entry, "(")
	argument = strings.TrimPrefix(strings.TrimSuffix(argument, ")"), "domain:")
	if qualified, isMCP := strings.CutPrefix(name, "mcp__"); isMCP {
		name, argument, _ = strings.Cut(qualified, "__")
	} else if server, tool, isMCP := strings.Cut(name, "/"); isMCP {
		name = server
		argument = tool
	} else if kind := kindMeant(name); kind != MCP {
		name = kind
	}
	if argument == "" && !strings.Contains(entry, "(") || argument == "*" {
		return name
	}
	return name + "(" + argument + ")"
}
