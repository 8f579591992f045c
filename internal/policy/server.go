package policy

import (
	"slices"
	"strings"
)

// Server is an MCP server as it would be started: with a URL, or with a command and its arguments.
type Server struct {
	Name, URL string
	Command   []string
	BuiltIn   bool
	// Unresolved names the variables that it uses and that have no value.
	Unresolved []string
}

// Server decides whether a server may start. listed reports whether the registry at a URL lists a name, where the empty
// URL means Handoff's own catalogue. It is called only if no other rule blocks the server.
func (s Stack) Server(server Server, listed func(registryURL, name string) (bool, error)) Decision {
	if mcp := s.MCP(); !mcp.Allowed {
		return mcp
	}
	if server.BuiltIn {
		return allow(FromDefault, "Built-in servers are allowed while MCP is on.")
	}
	decision := s.byLists(server)
	if !decision.Allowed {
		return decision
	}
	if len(server.Unresolved) > 0 {
		return block(FromDefault, "The server uses a variable that has no value: %s.",
			strings.Join(server.Unresolved, ", "))
	}
	asked := map[string]bool{}
	for _, level := range s.levels() {
		if level.RegistryOnly && !asked[level.RegistryURL] {
			asked[level.RegistryURL] = true
			decision = level.byRegistry(server.Name, listed)
			if !decision.Allowed {
				break
			}
		}
	}
	return decision
}

// byLists blocks a server that is in any level's deny list, or that is missing from any level's allow list.
func (s Stack) byLists(server Server) Decision {
	levels := s.levels()
	lists := make([]managed, len(levels))
	for i, level := range levels {
		lists[i] = parseManaged(level.ManagedSettings)
		if at := slices.IndexFunc(lists[i].denied, func(m matcher) bool { return m.denies(server) }); at >= 0 {
			_, err := parseAddress(server.URL)
			if err != nil && lists[i].denied[at].url != nil {
				return block(level.name, "The server cannot be checked against the %s's %s.%s", level.name, denyKey,
					urlHint(server.URL))
			}
			return block(level.name, "The %s's policy denies the server: %s[%d] is %s.", level.name, denyKey, at,
				lists[i].denied[at])
		}
	}
	decision := allow(FromDefault, "No policy restricts the server.")
	for i, level := range levels {
		if lists[i].malformed != nil {
			return block(level.name, "%s", malformedReason(level.name, lists[i].malformed))
		}
		if lists[i].allowed == nil {
			continue
		}
		at := slices.IndexFunc(lists[i].allowed, func(m matcher) bool { return m.allows(server) })
		if at < 0 {
			return block(level.name, "The server is not in the %s's %s.%s", level.name, allowKey, urlHint(server.URL))
		}
		decision = allow(level.name, "The %s's policy allows the server: %s[%d] is %s.", level.name, allowKey, at,
			lists[i].allowed[at])
	}
	return decision
}

func malformedReason(level string, err error) string {
	return "The " + level + "'s managed settings are malformed, so they allow only built-in servers: " +
		strings.ReplaceAll(err.Error(), "\n", "; ") + "."
}

// urlHint explains why a URL that looks allowed may not be.
func urlHint(rawURL string) string {
	a, err := parseAddress(rawURL)
	switch {
	case rawURL == "":
		return ""
	case err != nil:
		return " Its URL " + err.Error() + "."
	case a.userInfo || a.ambiguous():
		return ` No serverUrl allows a URL with a user name, "..", an encoded slash or another ambiguous part.`
	case a.query != "":
		return " Its URL has a query, which only a serverUrl with a query, such as ?*, allows."
	}
	return ""
}

func (l namedLevel) byRegistry(name string, listed func(registryURL, name string) (bool, error)) Decision {
	rule := l.registryRule()
	if listed == nil {
		return block(l.name, "%s, which cannot be asked from here.", rule)
	}
	switch found, err := listed(l.RegistryURL, name); {
	case err != nil: // The error's text is left out, because it may contain a whole URL.
		return block(l.name, "%s, which could not be reached or gave no valid answer.", rule)
	case !found:
		return block(l.name, "%s, which does not list %q. A server's name must be its ID in the registry.", rule, name)
	}
	return allow(l.name, "%s, which lists %q.", rule, name)
}

func (l namedLevel) registryRule() string {
	return "The " + l.name + "'s policy allows only servers from " + l.registry()
}

func (l namedLevel) registry() string {
	if l.RegistryURL == "" {
		return "Handoff's catalogue"
	}
	a, err := parseAddress(l.RegistryURL)
	if err != nil {
		return "a registry with an invalid address"
	}
	return strings.TrimSuffix(a.String(), "/")
}
