package policy_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/policy"
)

func managed(text string) policy.Level { return policy.Level{ManagedSettings: json.RawMessage(text)} }

func decide(text string, server policy.Server) policy.Decision {
	return policy.Stack{Instance: managed(text)}.Server(server, nil)
}

func TestAnOrganizationEnablesAndARepositoryOptsOut(t *testing.T) {
	var s policy.Stack
	assert.False(t, s.Agent().Allowed)
	assert.True(t, s.MCP().Allowed)
	s.Organization.Agent = policy.Enabled
	enabled := policy.Decision{
		Allowed: true,
		From:    "organization",
		Reason:  "The agent is enabled by the organization's policy.",
	}
	assert.Equal(t, enabled, s.Agent())
	s.Repository = policy.Level{Agent: policy.Disabled, MCP: "unknown"}
	assert.Equal(t, policy.Decision{From: "repository", Reason: "The agent is disabled by the repository's policy."},
		s.Agent())
	assert.False(t, s.Server(policy.Server{Name: "github", BuiltIn: true}, nil).Allowed)
}

func TestAllowListsAndDenyLists(t *testing.T) {
	local := policy.Server{Name: "tix", Command: []string{"tix", "--key", "hunter2"}}
	for text, allowed := range map[string]bool{
		``: true, `null`: true, `{"model":"x"}`: true, `{"deniedMcpServers":[]}`: true,

		"\ufeff// ours\n{\"allowedMcpServers\":[{\"serverName\":\"tix\"},]} // end": true,

		`"/* as text */ {\"allowedMcpServers\":[{\"serverName\":\"tix\"}]}"`: true,
		`{"allowedMcpServers":[]}`:                                                               false,
		`{"allowedMcpServers":[{"serverName":"Tix"}]}`:                                           false,
		`{"allowedMcpServers":[{"serverUrl":"*://*/*"}]}`:                                        false,
		`{"allowedMcpServers":[{"serverCommand":["tix"]}]}`:                                      false,
		`{"allowedMcpServers":[{"serverCommand":["tix","--key","hunter2"]}]}`:                    true,
		`{"deniedMcpServers":[{"serverCommand":["tix","--key","hunter2"]}]}`:                     false,
		`{"deniedMcpServers":[{"serverUrl":"*://*/*"}]}`:                                         true,
		`{"allowedMcpServers":[{"serverName":"tix"}],"deniedMcpServers":[{"serverName":"TIX"}]}`: false,
	} {
		decision := decide(text, local)
		assert.Equal(t, allowed, decision.Allowed, "%s: %s", text, decision.Reason)
		assert.NotContains(t, decision.Reason, "hunter2")
		assert.True(t, decide(text, policy.Server{Name: "tix", BuiltIn: true}).Allowed, text)
	}
	local.Unresolved = []string{"COPILOT_MCP_KEY"}
	assert.Equal(t,
		policy.Decision{From: "default", Reason: "The server uses a variable that has no value: COPILOT_MCP_KEY."},
		decide("", local))
}

func TestMalformedSettingsAreNamedAndAllowNothing(t *testing.T) {
	for text, problem := range map[string]string{
		`{"a": hunter2}`:             "not JSON (line 1, column 7)",
		`[]`:                         "must be a JSON object",
		`{"allowedMcpServers":null}`: "allowedMcpServers must be a list",
		`{"deniedMCPServers":[]}`:    "must be spelled deniedMcpServers",
		`{"deniedMcpServers":[],"deniedMcpServers":[]}`: "twice",
		`{"deniedMcpServers":["tix"]}`:                  "deniedMcpServers[0] must be a JSON object",

		`{"deniedMcpServers":[{"serverName":"a"},{}]}`: "deniedMcpServers[1] must have exactly one key",

		`{"deniedMcpServers":[{"serverName":"a","serverCommand":["a"]}]}`:  "exactly one key",
		`{"deniedMcpServers":[{"serverName":"a*"}]}`:                       "no wildcards",
		`{"allowedMcpServers":[{"serverName":"a b"}]}`:                     "characters other than",
		`{"allowedMcpServers":[{"serverCommand":"a b"}]}`:                  "list of strings",
		`{"allowedMcpServers":[{"serverUrl":"h.test"}]}`:                   "https://",
		`{"allowedMcpServers":[{"serverUrl":"https://a:hunter2@h.test"}]}`: "password",
	} {
		err := managed(text).Validate()
		require.ErrorContains(t, err, problem, text)
		assert.ErrorContains(t, err, "managed_settings: ")
		decision := decide(text, policy.Server{Name: "other", Command: []string{"other"}})
		assert.False(t, decision.Allowed, text)
		assert.Contains(t, decision.Reason, problem)
		assert.NotContains(t, decision.Reason, "hunter2")
	}
	assert.Regexp(t, `(?s)^agent: .*\nmcp: .*\nregistry_url: `,
		policy.Level{Agent: "on", MCP: "off", RegistryURL: "https://a:b@h.test"}.Validate().Error())
	assert.NoError(t,
		policy.Level{Agent: policy.Enabled, RegistryOnly: true, RegistryURL: "https://h.test/mcp"}.Validate())
}

func TestURLPatterns(t *testing.T) {
	type verdict struct{ allowed, denied bool }
	same := verdict{true, true}
	other := verdict{}
	doubtful := verdict{denied: true}
	for pattern, urls := range map[string]map[string]verdict{
		"https://*.corp.test/*": {
			"https://a.b.corp.test/x/y":               same,
			"HTTPS://A.Corp.Test.:443#f":              same,
			"https://a.%63orp.test:0443/":             same,
			"https://a。corp.test/":                    same,
			"https://corp.test/":                      other,
			"http://a.corp.test/":                     other,
			"https://a.corp.test:8443/":               doubtful,
			"https://a.corp.test.other.test/":         other,
			"https://other.test/.corp.test/":          other,
			"https://other.test?.corp.test/":          other,
			"https://other.test#.corp.test/":          other,
			"https://a.corp.test:hunter2@other.test/": other,
			"https://me:hunter2@a.corp.test/":         doubtful, "https://a.corp.test/?key=hunter2": doubtful,
			"https://other.test%2f.corp.test/": doubtful,
			`https://other.test\.corp.test/`:   doubtful,
			"a.corp.test":                      doubtful,
		},
		"https://h.test/c/*/mcp": {
			"https://h.test/c/1/mcp":          same,
			"https://h.test/%63/1/mcp":        same,
			"https://h.test/c/mcp":            other,
			"https://h.test/d?/c/1/mcp":       other,
			"https://h.test/c/../d/mcp":       doubtful,
			"https://h.test/d/%2e%2e/c/1/mcp": doubtful,
			"https://h.test/c%2F1/mcp":        doubtful,
			"https://h.test/c/%252e%252e/mcp": doubtful,
			"https://h.test//c/1/MCP/":        doubtful,
			"https://h.test/c/1/mcp;x":        doubtful,
		},
		"http://*": {
			"http://h.test":           same,
			"http://h.test:8080/mcp":  doubtful,
			"http://[2001:db8::1]:81": doubtful,
			"https://h.test:80/":      other,
		},
		"*://*": {
			"https://h.test": same, "https://h.test:8443/mcp": doubtful, "http://192.0.2.1:81?a": doubtful,
		},
		"https://h.test:443/*": {"https://h.test/mcp": same, "https://h.test:8443/mcp": other},
		"*://h.test:443/*":     {"https://h.test/mcp": doubtful, "http://h.test/mcp": other},
		"https://H.test./mcp/": {
			"https://me@h.TEST.:8443/a/../MCP?b#c": doubtful,
			"https://h.test:/mcp":                  doubtful,
			"https://h.test:1":                     other,
		},
		"https://h.test/c/*":    {"https://h.test/c/": same, "https://h.test/c": doubtful, "https://h.test/cd": other},
		"https://h.test":        {"https://h.test/": same, "https://h.test/mcp": doubtful},
		"https://h.test/mcp?*":  {"https://h.test/mcp?key=hunter2": same, "https://h.test/mcp": same},
		"https://bücher.test/*": {"https://xn--bcher-kva.test/": same, "https://BÜCHER.test/": same},
		"http://192.0.2.1:*/*": {
			"http://192.0.2.1:81/": same, "http://[::ffff:192.0.2.1]/": same, "http://3221225985/": doubtful,
		},
		"http://[2001:db8::1]:8/*": {"http://[2001:DB8:0::1]:8/": same, "http://[2001:db8::1]/": other},
	} {
		for url, want := range urls {
			server := policy.Server{Name: "s", URL: url}
			list := `[{"serverUrl":"` + pattern + `"}]}`
			allow := decide(`{"allowedMcpServers":`+list, server)
			deny := decide(`{"deniedMcpServers":`+list, server)
			assert.Equal(t, want, verdict{allow.Allowed, !deny.Allowed}, "%s against %s", url, pattern)
			assert.NotContains(t, allow.Reason+deny.Reason, "hunter2")
		}
	}
}

func TestEveryRegistryMustListTheServer(t *testing.T) {
	s := policy.Stack{
		Instance:     policy.Level{RegistryOnly: true},
		Organization: policy.Level{RegistryURL: "https://org.test"},
		Repository:   policy.Level{RegistryOnly: true},
	}
	var asked []string
	server := policy.Server{Name: "com.acme/tix"}
	decision := s.Server(server, func(registry, name string) (bool, error) {
		asked = append(asked, registry+" "+name)
		return registry == "", nil
	})
	assert.Equal(t, []string{" com.acme/tix", "https://org.test com.acme/tix"}, asked)
	assert.False(t, decision.Allowed)
	assert.Equal(t, "repository", decision.From)

	decision = s.Server(server, func(string, string) (bool, error) { return true, errors.New("?key=hunter2") })
	assert.False(t, decision.Allowed)
	assert.NotContains(t, decision.Reason, "hunter2")
}

func TestEffectiveShowsEachValueWithItsLevel(t *testing.T) {
	s := policy.Stack{
		Instance: managed(
			`{"allowedMcpServers":[{"serverUrl":"https://h.test/?key=hunter2"},{"serverCommand":["tix","hunter2"]}]}`,
		),
		Organization: policy.Level{Agent: policy.Enabled, RegistryOnly: true},
		Repository:   managed(`{`),
	}
	var rows [][3]string
	for _, setting := range s.Effective() {
		assert.NotEmpty(t, setting.Reason)
		rows = append(rows, [3]string{setting.Name, setting.Value, setting.From})
	}
	assert.Equal(t, [][3]string{
		{"Agent", "enabled", "organization"},
		{"MCP", "enabled", "default"},
		{"Registry only", "Handoff's catalogue", "organization"},
		{"Allowed MCP servers", "serverUrl https://h.test/?…, serverCommand tix …", "instance"},
		{"Allowed MCP servers", "built-in servers only", "repository"},
		{"Denied MCP servers", "none", "default"},
		{"Memory", "enabled", "default"},
	}, rows)
}

func TestALevelSurvivesStorage(t *testing.T) {
	var level policy.Level
	require.NoError(t, json.Unmarshal([]byte(`{"agent":"enabled","managed_settings":null}`), &level))
	require.NoError(t, level.Validate())
	stored, err := json.Marshal(policy.Level{Agent: policy.Enabled})
	require.NoError(t, err)
	assert.JSONEq(t,
		`{"agent":"enabled","mcp":"","registry_only":false,"registry_url":"","firewall":"","recommended_allowlist":"",
		"memory":"","repository_rules":"","hold_to_allowlist":false,"custom_allowlist":null,"admin_rules":null}`,
		string(stored))
}
