package mcp

import (
	"context"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoiseIsSkippedAndEveryPageIsFiltered(t *testing.T) {
	config := faultyServer(t, "noisy")
	config.Tools = []string{"pid", "long", "absent"}
	server := serve(t, Spec{Config: config})
	tools, err := server.Tools(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"odd-long", "odd-pid"}, names(tools))
	assert.Contains(t, call(t, server, "crash", "{}").Text, `offers no tool "crash"`)
	assert.Contains(t, call(t, server, "pid", "[]").Text, "not a JSON object")

	text := call(t, server, "long", "{}").Text
	assert.Less(t, len(text), maxTextBytes+100)
	assert.True(t, strings.HasPrefix(text, "head") && strings.HasSuffix(text, "tail") && utf8.ValidString(text))
}

func TestAMissingServerSaysWhy(t *testing.T) {
	absent := faultyServer(t, "plain")
	silent := faultyServer(t, "silent")
	absent.Command = "no-such-mcp-server"
	silent.Timeout = 50 * time.Millisecond
	for want, spec := range map[string]Spec{
		`(?s)exit status 3.*stderr ends with:.*\nno API key$`: {Config: faultyServer(t, "dies")},
		`no-such-mcp-server.*not found`:                       {Config: absent},
		`did not start within 50ms`:                           {Config: silent},
		`tools/list.*unmarshal`:                               {Config: faultyServer(t, "malformed")},
	} {
		server := serve(t, spec)
		_, err := server.Tools(t.Context())
		require.Error(t, err)
		assert.Regexp(t, want, err.Error())
		assert.Less(t, len(err.Error()), 2*shownStderr)
		assert.True(t, call(t, server, "pid", "").Failed)
	}
}

func TestAnEndlessListIsCut(t *testing.T) {
	server := serve(t, Spec{Config: faultyServer(t, "endless list")})
	tools, err := server.Tools(t.Context())
	require.NoError(t, err)
	assert.Len(t, tools, maxTools)
	assert.Contains(t, server.Omitted()[0], "may offer 128 tools")
}

func TestACrashCostsOneCall(t *testing.T) {
	server := serve(t, Spec{Config: faultyServer(t, "plain")})
	for tool, want := range map[string]string{
		"crash": `(?s)exit status 7.*out of cheese`,
		"flood": "more than 16 MiB",
	} {
		before := call(t, server, "pid", "")
		result := call(t, server, tool, "")
		assert.True(t, result.Failed)
		assert.Regexp(t, want, result.Text)
		after := call(t, server, "pid", "")
		assert.False(t, after.Failed, after.Text)
		assert.NotEqual(t, before.Text, after.Text)
	}
}

func TestRestartsRunOut(t *testing.T) {
	server := serve(t, Spec{Config: faultyServer(t, "plain")})
	for range 1 + maxRestarts {
		assert.Contains(t, call(t, server, "crash", "").Text, "exit status 7")
	}
	assert.Contains(t, call(t, server, "pid", "").Text, "keeps failing")
}

func TestAServerThatStopsReadingIsReplaced(t *testing.T) {
	server := serve(t, Spec{Config: faultyServer(t, "plain")})
	stuck := call(t, server, "deafen", "")
	server.callLimit = 50 * time.Millisecond
	for range maxTimeouts {
		assert.Contains(t, call(t, server, "pid", `{"text": "`+strings.Repeat("x", 1<<18)+`"}`).Text,
			"no answer within")
	}
	server.callLimit = defaultCallLimit
	fresh := call(t, server, "pid", "")
	require.False(t, fresh.Failed, fresh.Text)

	server.pool.Close()
	for _, result := range []Result{stuck, fresh} {
		pid, err := strconv.Atoi(result.Text)
		require.NoError(t, err)
		assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	}
	assert.Contains(t, call(t, server, "pid", "").Text, "shut down")
}

func TestACancelledCallLeavesTheServerRunning(t *testing.T) {
	server := serve(t, Spec{Config: faultyServer(t, "plain")})
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := server.Call(gone, "hang", nil, nil)
	require.ErrorIs(t, err, context.Canceled)
	before := call(t, server, "pid", "")
	require.False(t, before.Failed, before.Text)

	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = server.Call(brief, "hang", nil, nil)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Equal(t, before, call(t, server, "pid", ""))
}
