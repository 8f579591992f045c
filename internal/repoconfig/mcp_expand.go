package repoconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const (
	mcpPrefix = "COPILOT_MCP_"
	// maxExpandedBytes limits the total size of expanded values, since a short file can refer to a long value many
	// times. References beyond the limit stay unresolved.
	maxExpandedBytes = 1 << 20
)

var (
	mcpReference  = lazyregexp.New(`\$\{\{[^{}]*\}\}|\$\{[A-Za-z_][^{}]*\}|\$[A-Za-z_]\w*`)
	bareReference = lazyregexp.New(`^` + mcpPrefix + `\w+$`)
	variableName  = lazyregexp.New(`^[A-Za-z_]\w*$`)
	endsInWord    = lazyregexp.New(`\w$`)

	// editorVariables are VS Code's predefined variables that could be mistaken for environment variables.
	editorVariables = strings.Fields(`userHome workspaceFolderBasename cwd execPath pathSeparator file relativeFile
		relativeFileDirname fileBasename fileBasenameNoExtension fileDirname fileExtname fileWorkspaceFolder`)
)

type referenceKind int

const (
	unsupportedReference referenceKind = iota
	shellReference                     // $X, ${X}, ${X:-fallback}
	storedReference                    // ${{ secrets.X }}, ${{ vars.X }}, a bare COPILOT_MCP_X
	editorEnvReference                 // ${env:X}
	inputReference                     // ${input:x}
	workspaceReference
)

// reference is a use of a variable or a secret in a server's settings.
type reference struct {
	kind                    referenceKind
	written, name, fallback string
	hasFallback             bool
	// before and after are the text on either side of the reference.
	before, after string
}

func parseReference(written string) reference {
	r := reference{kind: shellReference, written: written}
	inner := strings.TrimSpace(strings.Trim(written[1:], "{}"))
	scope, rest, _ := strings.Cut(inner, ":")
	switch {
	case written[0] != '$':
		r.kind = storedReference
		r.name = written
	case inner == "workspaceFolder", inner == "workspaceRoot", inner == "github.workspace":
		return reference{kind: workspaceReference, written: written, name: inner}
	case written[1] == '{' && slices.Contains(editorVariables, inner):
		return reference{written: written, name: inner}
	case strings.HasPrefix(inner, "secrets."), strings.HasPrefix(inner, "vars."):
		r.kind = storedReference
		_, r.name, _ = strings.Cut(inner, ".")
	case scope == "input" && rest != "":
		return reference{kind: inputReference, written: written, name: rest}
	case scope == "env":
		r.kind = editorEnvReference
		r.name = rest
	default:
		r.name, r.fallback, r.hasFallback = strings.Cut(inner, ":-")
	}
	if !variableName.MatchString(r.name) {
		return reference{written: written, name: inner}
	}
	return r
}

// location says which of a server's settings a reference is in.
type location struct {
	field  string
	envKey string // Set only if field is "env".
}

// isOwn reports whether a reference means one of the server's own env keys. Inside the value of that same key, as in
// PATH=$PATH:/bin, it means the outer variable instead.
func (s MCPServer) isOwn(r reference, at location) bool {
	_, declared := s.Env[r.name]
	return declared && r.kind == shellReference && r.name != at.envKey
}

// replaceReferences returns a copy of the server with each reference replaced. It visits env first.
func (s MCPServer) replaceReferences(replace func(reference, location) string) MCPServer {
	in := func(text string, at location) string { return replaceIn(text, at, replace) }
	s.Env = maps.Clone(s.Env)
	s.Headers = maps.Clone(s.Headers)
	s.Args = slices.Clone(s.Args)
	for _, key := range slices.Sorted(maps.Keys(s.Env)) {
		s.Env[key] = in(s.Env[key], location{"env", key})
	}
	s.Command = in(s.Command, location{field: "command"})
	for i, arg := range s.Args {
		s.Args[i] = in(arg, location{field: "args"})
	}
	s.Cwd = in(s.Cwd, location{field: "cwd"})
	s.URL = in(s.URL, location{field: "url"})
	for _, key := range slices.Sorted(maps.Keys(s.Headers)) {
		s.Headers[key] = in(s.Headers[key], location{field: "headers"})
	}
	return s
}

func replaceIn(text string, at location, replace func(reference, location) string) string {
	// A bare COPILOT_MCP_ name is a reference only in env and headers. In args it is text, as in docker's -e NAME.
	if (at.field == "env" || at.field == "headers") && bareReference.MatchString(text) {
		return replace(parseReference(text), at)
	}
	var out strings.Builder
	copied := 0
	for _, span := range mcpReference.FindAllStringIndex(text, -1) {
		r := parseReference(text[span[0]:span[1]])
		r.before = text[:span[0]]
		r.after = text[span[1]:]
		out.WriteString(text[copied:span[0]] + replace(r, at))
		copied = span[1]
	}
	return out.String() + text[copied:]
}

// mayBeLiteral reports whether a reference may really be the end of a password that contains a $. Messages must not
// quote it.
func (r reference) mayBeLiteral() bool {
	if r.written != "$"+r.name || strings.HasPrefix(r.name, mcpPrefix) {
		return false
	}
	return r.name != strings.ToUpper(r.name) || endsInWord.MatchString(r.before[max(0, len(r.before)-1):])
}

// Lookup returns the value of a secret or a variable. Only the names that it finds can be expanded.
type Lookup func(name string) (value string, secret, found bool)

// Expansion is a server with its references replaced.
type Expansion struct {
	Server     MCPServer
	UsesSecret bool
	Unresolved []string // The names that had no value, sorted. Their references stay as written.
}

// Expand replaces each reference with its value. References inside a looked-up value are not expanded. A fallback, as
// in ${X:-fallback}, is used if the value is missing or empty.
func (s MCPServer) Expand(lookup Lookup, workspace string) Expansion {
	if s.Literal {
		return Expansion{Server: s}
	}
	x := &expander{server: s, lookup: lookup, workspace: workspace, env: map[string]string{}}
	x.Server = s.replaceReferences(x.replace)
	slices.Sort(x.Unresolved)
	x.Unresolved = slices.Compact(x.Unresolved)
	return x.Expansion
}

// expander holds the state of one call of Expand.
type expander struct {
	Expansion
	server    MCPServer
	lookup    Lookup
	workspace string
	env       map[string]string // The env values that have been expanded so far.
	open      []string          // The env keys that are being expanded, to detect cycles.
	size      int
}

func (x *expander) replace(r reference, at location) string {
	value, found := x.value(r, at)
	if r.hasFallback && (!found || value == "") {
		return r.fallback
	}
	x.size += len(value)
	if !found || x.size > maxExpandedBytes {
		if r.kind == inputReference {
			r.name = "input:" + r.name
		} else if r.mayBeLiteral() {
			r.name = "the name after a $ in " + at.field
		}
		x.Unresolved = append(x.Unresolved, cmp.Or(r.name, r.written))
		return r.written
	}
	if at.field == "url" {
		return r.encodeInURL(value)
	}
	return value
}

func (x *expander) value(r reference, at location) (value string, found bool) {
	switch {
	case r.kind == workspaceReference:
		return x.workspace, x.workspace != ""
	case x.server.isOwn(r, at):
		return x.ownValue(r.name)
	case r.kind == inputReference, r.kind == unsupportedReference, x.lookup == nil:
		return "", false
	}
	value, secret, found := x.lookup(r.name)
	x.UsesSecret = x.UsesSecret || found && secret
	return value, found
}

// ownValue expands one of the server's env values, which may refer to others.
func (x *expander) ownValue(key string) (value string, found bool) {
	value, found = x.env[key]
	if found || slices.Contains(x.open, key) || len(x.open) > maxNesting {
		return value, found
	}
	x.open = append(x.open, key)
	x.env[key] = replaceIn(x.server.Env[key], location{"env", key}, x.replace)
	x.open = x.open[:len(x.open)-1]
	return x.env[key], true
}
