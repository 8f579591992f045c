package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWeakAdminTokenIsRefused(t *testing.T) {
	load := func(token string) error {
		env := map[string]string{"HANDOFF_ADMIN_TOKEN": token, "HANDOFF_DATA_DIR": t.TempDir()}
		_, err := loadConfig(func(name string) string { return env[name] })
		return err
	}
	for _, weak := range []string{
		"4999", "short-but-mixed", "passwordpassword", "1234567890123456", "aaaaaaaaaaaaaaaab",
	} {
		err := load(weak)
		require.ErrorContains(t, err, "openssl rand -hex 32", weak)
		assert.NotContains(t, err.Error(), weak)
	}
	assert.NoError(t, load(""))
	assert.NoError(t, load("admin-token-for-tests"))
}

func startOnce(t *testing.T) config {
	c := config{addr: "127.0.0.1:0"}
	c.DataDir = t.TempDir()
	n, err := openNode(t.Context(), c)
	require.NoError(t, err)
	require.NoError(t, n.Settings.SaveAddress(t.Context()))
	require.NoError(t, n.Store.Close())
	return c
}

func TestAStartThatLacksItsKeyMakesNoNewOne(t *testing.T) {
	c := startOnce(t)
	require.NoError(t, os.Remove(c.keyFile()))

	_, err := openNode(t.Context(), c)
	assert.ErrorContains(t, err, "secret.key is missing")
	assert.NoFileExists(t, c.keyFile())
}

func TestTheDatabaseIsPrivateEvenIfItWasNot(t *testing.T) {
	c := startOnce(t)
	for range 2 { // The second node finds the journal of the first.
		n, err := openNode(t.Context(), c)
		require.NoError(t, err)
		defer n.Store.Close()
		for _, suffix := range []string{"", "-wal", "-shm"} {
			info, err := os.Stat(c.database() + suffix)
			require.NoError(t, err)
			assert.Equal(t, os.FileMode(0o600), info.Mode(), suffix)
			require.NoError(t, os.Chmod(c.database()+suffix, 0o644))
		}
	}
}
