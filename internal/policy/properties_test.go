package policy_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/handoff/handoff/internal/policy"
)

// TestMain fixes the seed, so that the property tests are repeatable. The command line can still choose another.
func TestMain(m *testing.M) {
	err := errors.Join(
		flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000"), flag.Set("rapid.nofailfile", "true"),
	)
	if err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawList(t *rapid.T, key string) string {
	entries := rapid.SliceOfN(rapid.SampledFrom([]string{
		`{"serverName":"a"}`,
		`{"serverName":"b"}`,
		`{"serverCommand":["run","a"]}`,
		`{"serverUrl":"https://*.test/*"}`,
		`{"serverUrl":"https://a.test/mcp"}`,
	}), 0, 3).Draw(t, key)
	return `"` + key + `":[` + strings.Join(entries, ",") + `]`
}

func drawLevel(t *rapid.T) policy.Level {
	allow := drawList(t, "allowedMcpServers")
	deny := drawList(t, "deniedMcpServers")
	settings := []string{"", "", "{" + allow + "}", "{" + deny + "}", "{" + allow + "," + deny + "}", "{" + allow}
	return policy.Level{
		Agent:           pick(t, "agent", "", policy.Enabled, policy.Disabled),
		MCP:             pick(t, "mcp", "", "", "", policy.Enabled, policy.Enabled, policy.Disabled),
		RegistryOnly:    rapid.Bool().Draw(t, "only"),
		RegistryURL:     pick(t, "registry", "", "https://all.test", "https://none.test"),
		ManagedSettings: json.RawMessage(pick(t, "settings", settings...)),
	}
}

func draw(t *rapid.T) (policy.Stack, policy.Server) {
	server := policy.Server{
		Name:       pick(t, "name", "a", "b"),
		URL:        pick(t, "url", "", "https://a.test/mcp", "https://b.test/x/../mcp", "https://a.test/mcp?q"),
		BuiltIn:    pick(t, "built in", false, false, false, true),
		Unresolved: pick(t, "unresolved", nil, nil, nil, []string{"V"}),
	}
	if server.URL == "" {
		server.Command = []string{"run", server.Name}
	}
	return policy.Stack{Instance: drawLevel(t), Organization: drawLevel(t), Repository: drawLevel(t)}, server
}

func listed(registry, name string) (bool, error) {
	return registry == "https://all.test" || (registry == "" && name == "a"), nil
}

func TestALowerLevelCanOnlyTighten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, server := draw(t)
		for _, above := range []policy.Stack{
			{}, {Instance: s.Instance}, {Instance: s.Instance, Organization: s.Organization},
		} {
			require.False(t, s.Server(server, listed).Allowed && !above.Server(server, listed).Allowed)
			require.False(t, s.MCP().Allowed && !above.MCP().Allowed)
			require.False(t, s.Agent().Allowed && !above.Agent().Allowed && above.Agent().From != policy.FromDefault)
		}
	})
}

func TestDenyWinsAtAnyLevel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, server := draw(t)
		entry := `[{"serverName":"` + server.Name + `"}]`
		level := []*policy.Level{&s.Instance, &s.Organization, &s.Repository}[pick(t, "level", 0, 1, 2)]
		level.ManagedSettings = json.RawMessage(`{"allowedMcpServers":` + entry + `,"deniedMcpServers":` + entry + `}`)
		require.Equal(t, server.BuiltIn && s.MCP().Allowed, s.Server(server, listed).Allowed)
	})
}

func TestAnOutageNeverLoosens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, server := draw(t)
		down := pick(t, "down", "", "https://all.test", "https://none.test")
		during := s.Server(server, func(registry, name string) (bool, error) {
			if registry == down {
				return true, errors.New("down")
			}
			return listed(registry, name)
		})
		require.False(t, during.Allowed && !s.Server(server, listed).Allowed)
	})
}

func TestEveryDecisionHasAReason(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, server := draw(t)
		if server.URL != "" {
			server.URL += rapid.String().Draw(t, "rest of the URL")
		}
		for _, decision := range []policy.Decision{s.Agent(), s.MCP(), s.Server(server, listed)} {
			require.True(t, strings.HasSuffix(decision.Reason, "."), decision.Reason)
			require.Contains(t, []string{"default", "instance", "organization", "repository"}, decision.From)
		}
	})
}
