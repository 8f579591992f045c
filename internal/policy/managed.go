package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	errorPosition = lazyregexp.New(`line \d+, column \d+`)
	matcherKey    = lazyregexp.New(`"server(Name|Url|Command)"\s*:`)
)

const (
	allowKey = "allowedMcpServers"
	denyKey  = "deniedMcpServers"
)

// managed is the part of a managed-settings.json that concerns MCP. A list is nil when its key is absent.
type managed struct {
	allowed, denied []matcher
	malformed       error
	// ignored has the other keys, sorted. misspelt has those of them that seem to be meant as one of the lists.
	ignored, misspelt []string
}

// matcher is an entry of an allow list or a deny list. Exactly one field is set.
type matcher struct {
	name    string
	url     *pattern
	command []string
}

func parseManaged(text []byte) managed {
	var quoted string // It stays empty for null.
	if json.Unmarshal(text, &quoted) == nil {
		text = []byte(quoted)
	}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
	if len(text) == 0 {
		return managed{}
	}
	// Parse a copy, because hujson changes its input. The line feed ends a comment on the last line.
	file, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err != nil {
		// The rest of the error may quote a secret.
		position := errorPosition.FindString(err.Error())
		return managed{malformed: fmt.Errorf("the text is not JSON (%s)", position)}
	}
	file.Standardize()
	keys, err := members(file)
	if err != nil {
		return managed{malformed: fmt.Errorf("the text %w", err)}
	}
	allowed, allowErr := parseList(keys, allowKey)
	denied, denyErr := parseList(keys, denyKey)
	if err := errors.Join(allowErr, denyErr); err != nil {
		return managed{malformed: err}
	}
	parsed := managed{allowed: allowed, denied: denied}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if key == allowKey || key == denyKey {
			continue
		}
		parsed.ignored = append(parsed.ignored, key)
		if resemblesList(key, keys[key]) {
			parsed.misspelt = append(parsed.misspelt, key)
		}
	}
	return parsed
}

// resemblesList reports whether a key's name or its value looks like that of an allow list or a deny list.
func resemblesList(key string, value hujson.Value) bool {
	name := strings.ToLower(key)
	_, isList := value.Value.(*hujson.Array)
	if isList && (strings.Contains(name, "mcp") || strings.Contains(name, "server")) {
		return true
	}
	return matcherKey.Match(value.Pack())
}

// problem returns why the text must not be saved. A misspelt key does not make stored text malformed, which would
// block every server.
func (m managed) problem() error {
	if m.malformed == nil && len(m.misspelt) > 0 {
		return fmt.Errorf("the key %.100q would be ignored; the lists of servers are the top-level keys %s and %s",
			m.misspelt[0], allowKey, denyKey)
	}
	return m.malformed
}

// members returns an object's members. It refuses a repeated key, with which a second list would silently replace the
// first.
func members(value hujson.Value) (map[string]hujson.Value, error) {
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("must be a JSON object")
	}
	keys := map[string]hujson.Value{}
	for _, member := range object.Members {
		key := member.Name.Value.(hujson.Literal).String()
		if _, repeated := keys[key]; repeated {
			return nil, fmt.Errorf("has the key %q twice", key)
		}
		keys[key] = member.Value
	}
	return keys, nil
}

func parseList(keys map[string]hujson.Value, key string) ([]matcher, error) {
	for other := range keys {
		if other != key && strings.EqualFold(other, key) {
			return nil, fmt.Errorf("%s must be spelled %s", other, key)
		}
	}
	value, present := keys[key]
	if !present {
		return nil, nil
	}
	array, ok := value.Value.(*hujson.Array)
	if !ok {
		return nil, fmt.Errorf("%s must be a list", key)
	}
	list := make([]matcher, len(array.Elements))
	for i, entry := range array.Elements {
		var err error
		list[i], err = parseMatcher(entry, key == allowKey)
		if err != nil {
			return nil, fmt.Errorf("%s[%d] %w", key, i, err)
		}
	}
	return list, nil
}

func parseMatcher(entry hujson.Value, allowing bool) (m matcher, err error) {
	keys, err := members(entry)
	if err != nil {
		return m, err
	}
	name, byName := keys["serverName"]
	address, byURL := keys["serverUrl"]
	command, byCommand := keys["serverCommand"]
	switch {
	case len(keys) == 1 && byName:
		if json.Unmarshal(name.Pack(), &m.name) != nil || m.name == "" {
			return m, errors.New("needs a serverName that is a string and not empty")
		}
		if strings.Contains(m.name, "*") {
			return m, errors.New("has a * in serverName, which takes no wildcards")
		}
		unusual := func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("_./-", r) }
		if allowing && strings.ContainsFunc(m.name, unusual) {
			return m, errors.New("has a serverName with characters other than A-Z, a-z, 0-9 and _ . / -")
		}
	case len(keys) == 1 && byURL:
		var text string
		if json.Unmarshal(address.Pack(), &text) != nil {
			return m, errors.New("needs a serverUrl that is a string")
		}
		m.url, err = parsePattern(text)
		if err != nil {
			return m, fmt.Errorf("has a serverUrl that %w", err)
		}
	case len(keys) == 1 && byCommand:
		if json.Unmarshal(command.Pack(), &m.command) != nil || len(m.command) == 0 || m.command[0] == "" {
			return m, errors.New("needs a serverCommand that is a list of strings: the command, then every argument")
		}
	default:
		return m, errors.New("must have exactly one key: serverName, serverUrl or serverCommand")
	}
	return m, nil
}

func alphanumeric(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}

// allows matches a server against an entry of an allow list. It is true only if the match is certain.
func (m matcher) allows(server Server) bool {
	switch {
	case m.url != nil:
		return len(server.Command) == 0 && m.url.allows(server.URL)
	case m.command != nil:
		return server.URL == "" && slices.Equal(m.command, server.Command)
	}
	return m.name == server.Name
}

// denies matches a server against an entry of a deny list. It is true if the server could match.
func (m matcher) denies(server Server) bool {
	switch {
	case m.url != nil:
		return server.URL != "" && m.url.denies(server.URL)
	case m.command != nil:
		return slices.Equal(m.command, server.Command)
	}
	return strings.EqualFold(m.name, server.Name)
}

// String leaves out arguments and queries, which can hold secrets.
func (m matcher) String() string {
	switch {
	case m.url != nil:
		return "serverUrl " + m.url.shown
	case len(m.command) > 1:
		return "serverCommand " + m.command[0] + " …"
	case m.command != nil:
		return "serverCommand " + m.command[0]
	}
	return "serverName " + m.name
}
