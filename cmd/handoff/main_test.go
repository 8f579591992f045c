package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryUnknownSubcommandFails(t *testing.T) {
	execute := func(args ...string) error {
		root := rootCommand()
		root.SetOut(io.Discard)
		root.SetArgs(args)
		return root.Execute()
	}
	assert.Error(t, execute("nope"))
	assert.Error(t, execute("help", "nope"))
	assert.Error(t, execute("completion", "bash", "nope"))
	var groups []string
	for _, command := range rootCommand().Commands() {
		if command.HasSubCommands() {
			groups = append(groups, command.Name())
			assert.ErrorIs(t, execute(command.Name(), "nope"), exitUsage)
			assert.ErrorIs(t, execute("help", command.Name(), "nope"), exitUsage)
			assert.NoError(t, execute(command.Name()))
			assert.NoError(t, execute("help", command.Name()))
		}
	}
	assert.Subset(t, groups, []string{"audit", "completion", "task"})
}

func TestDoctorRefusesAGitThatCannotMerge(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for version, status := range map[string]string{
		"1.99.0": "failed", "2.9.5": "failed", "2.37.7": "failed", "2.38.0": "ok", "2.39.3 (Apple Git-146)": "ok",
		"3.0.0": "ok",
	} {
		script := "#!/bin/sh\necho 'git version " + version + "'\n"
		require.NoError(t, os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o700))
		assert.EqualValues(t, status, checkGit(t.Context()).Status, version)
	}
}
