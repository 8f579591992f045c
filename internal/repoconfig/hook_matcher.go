package repoconfig

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// mayNameMCPTool matches a matcher that could cover an MCP tool. Those are named server-tool, and are not known until
// their servers run. So the matcher has a hyphen, or a wildcard that could stand for one.
var mayNameMCPTool = lazyregexp.New(`-|[.\[]|\\[SWD]`)

// checkMatcher warns about a hook for tool calls that no call can trigger.
func (f *hookFile) checkMatcher(hook Hook) {
	if events[hook.Event].subject != toolSubject {
		return
	}
	if slices.ContainsFunc(runtimeNames, hook.Matches) || hook.Matches("create_pull_request") {
		return
	}
	asPascal := hook
	asPascal.Pascal = true
	// Permission kinds and a profile's aliases, such as "shell", are not tool names either.
	meantBuiltin := slices.ContainsFunc(runtimeNames, asPascal.Matches) ||
		slices.ContainsFunc([]string{"shell", "execute", "read", "write"}, hook.Matches)
	name, _, hasArguments := strings.Cut(hook.Matcher.text, "(")
	_, startsWithTool := builtinTools(name)

	var fix string
	switch {
	case meantBuiltin && !hook.Pascal:
		fix = "Use runtime names such as bash and edit, or spell the event " + events[hook.Event].pascal + "."
	case hasArguments && startsWithTool:
		fix = "Give only the tool's name, and test its arguments in the hook."
	case strings.HasPrefix(hook.Matcher.text, "mcp__"), !mayNameMCPTool.MatchString(hook.Matcher.text):
		fix = "Use names such as bash and edit, or server-tool for a tool of an MCP server."
	default:
		return
	}
	f.warn(hook.Line, "the matcher "+quoted(hook.Matcher.text)+" matches no built-in tool under "+hook.Spelling, fix)
}
