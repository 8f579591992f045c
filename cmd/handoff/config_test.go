package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

func configFrom(env map[string]string) (config, error) {
	return loadConfig(func(name string) string { return env[name] })
}

func TestDefaultsAreLocalAndSandboxed(t *testing.T) {
	c, err := configFrom(map[string]string{"XDG_DATA_HOME": "/data"})
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:8080", c.addr)
	assert.Equal(t, "/data/handoff", c.DataDir)
	assert.Equal(t, sandbox.Bubblewrap, c.sandbox)
	assert.Empty(t, c.adminToken)
	assert.Nil(t, c.Model)
}

func TestPollingCanBeSwitchedOff(t *testing.T) {
	for value, wanted := range map[string]string{"": "30s", "0": "0s", "0s": "0s", "2m": "2m0s"} {
		c, err := configFrom(map[string]string{"HANDOFF_GITHUB_POLL_INTERVAL": value})
		require.NoError(t, err)
		assert.Equal(t, wanted, c.pollInterval.String())
	}
}

func TestValuesFromAWindowsEnvFileAreTrimmed(t *testing.T) {
	c, err := configFrom(map[string]string{
		"HANDOFF_PUBLIC_URL": "https://handoff.test/\r", "ANTHROPIC_API_KEY": "key\r", "HANDOFF_SANDBOX": "None\r",
	})
	require.NoError(t, err)
	assert.Equal(t, "https://handoff.test", c.PublicURL)
	assert.Equal(t, "key", c.Model.APIKey)
	assert.Equal(t, sandbox.None, c.sandbox)
}

func TestABadVariableIsNamed(t *testing.T) {
	for name, value := range map[string]string{
		"HANDOFF_ADDR":                    "8080",
		"HANDOFF_PUBLIC_URL":              "handoff.test/app",
		"HANDOFF_DATABASE_URL":            "mysql://db",
		"HANDOFF_SANDBOX":                 "off",
		"HANDOFF_CONCURRENCY":             "0",
		"HANDOFF_SESSIONS_PER_PERSON":     "-1",
		"HANDOFF_SESSIONS_PER_REPOSITORY": "few",
		"HANDOFF_GITHUB_POLL_INTERVAL":    "30",
		"HANDOFF_LEASE_TERM":              "1ms",
		"HANDOFF_GITHUB_URL":              "http://github.example.com",
		"HANDOFF_MODEL_PROVIDER":          "other",
	} {
		_, err := configFrom(map[string]string{name: value})
		assert.ErrorContains(t, err, name)
	}
}
