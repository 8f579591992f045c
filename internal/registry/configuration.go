package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const referencePrefix = "COPILOT_MCP_"

var (
	notInName = lazyregexp.New(`[^A-Z0-9]+`)
	// reference matches text that Handoff would expand as a variable in an MCP configuration.
	reference = lazyregexp.New(`\$(\{|[A-Za-z_])`)
)

// serverEntry is one value of Copilot's mcpServers.
type serverEntry struct {
	Type    string            `json:"type"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Tools   []string          `json:"tools"`
}

// Configuration returns the server as an entry of Copilot's mcpServers, named by its registry ID. It uses the server's
// first remote, or else its first package that Handoff can start.
//
// secrets lists the COPILOT_MCP_ names that the entry refers to. Each includes the server's ID, so that two servers
// that both want an API_KEY do not share a secret.
func (s Server) Configuration() (name string, entry json.RawMessage, secrets []string, err error) {
	if !validName(s.Name) {
		return "", nil, nil, errors.New("the server's name is not a registry ID")
	}
	in := &inputs{prefix: referencePrefix + variableName(s.Name) + "_", used: map[string]bool{}}
	built, found := s.entry(in)
	switch {
	case !found:
		return "", nil, nil, fmt.Errorf(
			"%s has neither a remote nor an npm, pypi, oci or nuget package that speaks stdio", s.Name,
		)
	case in.hasOwnReference:
		return "", nil, nil, fmt.Errorf(
			"%s has a $ reference of its own, which could read any of the repository's MCP secrets; add it by hand",
			s.Name,
		)
	}
	built.Tools = []string{"*"}
	entry, err = json.Marshal(built)
	return s.Name, entry, slices.Sorted(maps.Keys(in.used)), err
}

func (s Server) entry(in *inputs) (serverEntry, bool) {
	for _, remote := range s.Remotes {
		if kind, known := map[string]string{streamable: "http", sse: sse}[remote.Type]; known && remote.URL != "" {
			return serverEntry{
				Type:    kind,
				URL:     in.fill(remote.URL, remote.Variables, true),
				Headers: in.pairs(remote.Headers),
			}, true
		}
	}
	for _, pkg := range s.Packages {
		if pkg.Transport.Type == stdio && plainWord(pkg.Identifier) && runners[pkg.RegistryType] != "" {
			return pkg.entry(in), true
		}
	}
	return serverEntry{}, false
}

// runners maps a package's type to the program that runs it. The package's runtimeHint is ignored, because it could
// name any program.
var runners = map[string]string{"npm": "npx", "pypi": "uvx", "oci": "docker", "nuget": "dnx"}

func (p Package) entry(in *inputs) serverEntry {
	e := serverEntry{Type: "local", Command: runners[p.RegistryType], Env: in.pairs(p.EnvironmentVariables)}
	target := in.literal(p.Identifier)
	pin := func(separator string) {
		if p.Version != "" {
			target += separator + in.literal(p.Version)
		}
	}
	options := in.arguments(p.RuntimeArguments)
	arguments := in.arguments(p.PackageArguments)
	from := func(flag string) {
		if p.RegistryBaseURL != "" {
			options = append(options, flag, in.literal(p.RegistryBaseURL))
		}
	}
	switch p.RegistryType {
	case "npm":
		pin("@")
		from("--registry")
		if !slices.Contains(options, "-y") && !slices.Contains(options, "--yes") {
			options = append([]string{"-y"}, options...)
		}
	case "pypi":
		pin("@")
	case "nuget":
		pin("@")
		arguments = append([]string{"--yes", "--"}, arguments...)
	case "oci":
		if !strings.ContainsAny(target[strings.LastIndexByte(target, '/')+1:], ":@") {
			pin(":")
		}
		if len(options) == 0 || options[0] != "run" {
			options = append([]string{"run", "-i", "--rm"}, options...)
		}
		for _, name := range slices.Sorted(maps.Keys(e.Env)) {
			options = append(options, "-e", name)
		}
	}
	e.Args = slices.Concat(options, []string{target}, arguments)
	return e
}

// inputs converts a server's inputs to literal text or to references to secrets, and records the secrets used.
type inputs struct {
	prefix string
	used   map[string]bool
	// hasOwnReference is set if the registry's text contains something that Handoff would expand as a variable.
	hasOwnReference bool
}

func variableName(text string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToUpper(text), "_"), "_")
}

// literal returns text unchanged, and sets hasOwnReference if it could be expanded.
func (in *inputs) literal(text string) string {
	in.hasOwnReference = in.hasOwnReference || reference.MatchString(text) || strings.HasSuffix(text, "$")
	return text
}

// value returns an input's fixed value, its default, or a reference to a secret. It is empty for an optional input that
// is not secret and has no value.
func (in *inputs) value(name string, input Input, required bool) string {
	switch {
	case input.Value != "" && (!input.IsSecret || braced.MatchString(input.Value)):
		return in.fill(input.Value, input.Variables, input.IsSecret || keyLike(name))
	case input.Default != "" && !input.IsSecret:
		return in.literal(input.Default)
	case !input.IsSecret && !input.IsRequired && !required:
		return ""
	}
	name = in.prefix + cmp.Or(variableName(name), "VALUE")
	in.used[name] = true
	return "${" + name + "}"
}

// fill replaces the {variables} of a template. Braces around an undeclared name are kept, unless undeclaredToo is set.
func (in *inputs) fill(template string, variables map[string]Input, undeclaredToo bool) string {
	return braced.ReplaceAllStringFunc(in.literal(template), func(match string) string {
		name := strings.Trim(match, "{}")
		if variable, declared := variables[name]; declared || undeclaredToo {
			return in.value(name, variable, true)
		}
		return match
	})
}

func (in *inputs) pairs(pairs []KeyValue) map[string]string {
	values := map[string]string{}
	for _, pair := range pairs {
		if value := in.value(pair.Name, pair.Input, false); value != "" {
			values[in.literal(pair.Name)] = value
		}
	}
	return values
}

func (in *inputs) arguments(arguments []Argument) (words []string) {
	for _, a := range arguments {
		if a.Type == named && a.isFlag() {
			words = append(words, in.literal(a.Name))
			continue
		}
		value := in.value(cmp.Or(a.Name, a.ValueHint), a.Input, false)
		if value != "" && a.Type == named {
			words = append(words, in.literal(a.Name))
		}
		if value != "" {
			words = append(words, value)
		}
	}
	return words
}

// isFlag reports whether a named argument is given with no value, as --rm is.
func (a Argument) isFlag() bool {
	if a.Value != "" || a.Default != "" || a.IsSecret || a.ValueHint != "" {
		return false
	}
	undescribed := a.Description == "" && a.Format == "" && !a.IsRequired
	return undescribed || (a.Format == "boolean" && a.IsRequired)
}
