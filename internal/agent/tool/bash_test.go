package tool

import (
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBash(t *testing.T) {
	t.Setenv("AMBIENT", "leaked")
	b := newBench(t, nil)
	assert.Equal(t, "out\nerr\n[exit code 3]",
		b.fails("bash", args{"command": "cd /; echo out; printf err >&2; exit 3"}))
	assert.Equal(t, b.opts.Root+"\n[exit code 0]", b.ok("bash", args{"command": "pwd"}))
	assert.Equal(t, "cat true\n[exit code 0]",
		b.ok("bash", args{"command": "cat; printenv TERM; echo $AMBIENT $GIT_PAGER $GIT_EDITOR"}))
	assert.Equal(t, "red\uFFFD\uFFFD\n[exit code 0]",
		b.ok("bash", args{"command": `printf '\033[31mred\033[0m\0\377'`}))
	assert.Equal(t, "[signal: killed]", b.fails("bash", args{"command": "kill -9 $$"}))
	assert.Contains(t, b.fails("bash", args{"command": strings.Repeat("x", 3<<20)}), "too long")
	assert.Equal(t, "No command is running.", b.ok("list_bash", nil))
}

func TestLongOutputKeepsBothEndsAndIsSaved(t *testing.T) {
	b := newBench(t, nil)
	streamed := 0
	result, err := b.Run(t.Context(), callOf("bash", args{"command": "seq 200000"}),
		func(chunk string) { streamed += len(chunk) })
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^1\n2\n.*\n199999\n200000\n\[exit code 0\]$`, result.Content)
	assert.Less(t, len(result.Content), headBytes+tailBytes+500)
	assert.Equal(t, maxLiveBytes, streamed)
	saved := regexp.MustCompile(`whole output is in (\S+)`).FindStringSubmatch(result.Content)[1]
	assert.Equal(t, saved+":123456:123456", b.ok("grep", args{"pattern": "^123456$", "paths": saved}))

	flood := b.ok("bash", args{"command": "yes | head -c 20000000; echo end"})
	assert.Contains(t, flood, "The first 16777216 bytes")
	assert.True(t, strings.HasSuffix(flood, "y\nend\n[exit code 0]"))
}

func TestStreamingSplitsNoCharacter(t *testing.T) {
	var out output
	var streamed strings.Builder
	for _, b := range []byte("añ日🙂") {
		_, _ = out.Write([]byte{b})
		streamed.WriteString(out.takeLive())
	}
	assert.Equal(t, "añ日🙂", streamed.String())
}

func TestASlowCommandIsHandedBack(t *testing.T) {
	b := newBench(t, nil)
	require.NoError(t, syscall.Mkfifo(b.path("go"), 0o644))
	first := b.ok("bash", args{"command": "echo early; cat go", "initial_wait": 0.05})
	assert.Contains(t, first, `as shellId "shell-1"`)
	assert.Equal(t, "shell-1 (running): echo early; cat go", b.ok("list_bash", nil))
	assert.Contains(t, b.fails("bash", args{"command": "true", "shellId": "shell-1"}), "in use")

	require.NoError(t, os.WriteFile(b.path("go"), []byte("late\n"), 0o644))
	rest := b.ok("read_bash", args{"shellId": "shell-1", "delay": 60})
	assert.True(t, strings.HasSuffix(rest, "late\n[exit code 0]"), rest)
	assert.Equal(t, 1, strings.Count(first+rest, "early"))
	assert.Contains(t, b.fails("read_bash", args{"shellId": "shell-1"}), "list_bash")
}

// family starts children, one in a process group of its own, that hold the pipe "alive" open until they die.
const family = `exec 3>alive; sleep 300 & timeout 300 sh -c 'trap "" TERM; echo >&3; exec sleep 300' & `

// watchFamily returns a function that waits for the family to start, and one that waits for it to die.
func watchFamily(b bench) (started, died func()) {
	require.NoError(b.t, syscall.Mkfifo(b.path("alive"), 0o644))
	var pipe *os.File
	started = func() {
		var err error
		pipe, err = os.Open(b.path("alive"))
		require.NoError(b.t, err)
		_, err = pipe.Read(make([]byte, 1))
		require.NoError(b.t, err)
	}
	return started, func() {
		defer pipe.Close()
		_ = pipe.SetReadDeadline(time.Now().Add(20 * time.Second))
		_, err := io.ReadAll(pipe)
		require.NoError(b.t, err, "a process survived")
	}
}

func TestCancellingKillsTheCommandAndItsChildren(t *testing.T) {
	b := newBench(t, nil)
	started, died := watchFamily(b)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	streamed := make(chan string, 9)
	go func() {
		_, err := b.Run(ctx, callOf("bash", args{"command": family + "echo up; wait"}),
			func(chunk string) { streamed <- chunk })
		done <- err
	}()
	started()
	assert.Equal(t, "up\n", <-streamed)
	cancel()
	assert.ErrorIs(t, <-done, context.Canceled)
	died()
}

func TestStopEndsEvenAStubbornChild(t *testing.T) {
	b := newBench(t, nil)
	started, died := watchFamily(b)
	b.ok("bash",
		args{"command": "trap 'echo tidied; exit' TERM; " + family + "wait", "mode": "async", "shellId": "server"})
	started()
	assert.Equal(t, "tidied\n[Stopped.]", b.ok("stop_bash", args{"shellId": "server"}))
	died()
}

func TestABackgroundProcessOutlivesItsCallButNotClose(t *testing.T) {
	b := newBench(t, nil)
	started, died := watchFamily(b)
	var calls sync.WaitGroup
	calls.Go(func() {
		assert.Equal(t, "up\n[exit code 0; background processes go on as shellId \"shell-1\"]",
			b.ok("bash", args{"command": family + "echo up"}))
	})
	started()
	calls.Wait()
	b.Close()
	died()
	assert.Contains(t, b.fails("bash", args{"command": "true"}), "session is over")
}

func TestCloseEndsADaemonButNotAnothersProcess(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("needs setsid")
	}
	b := newBench(t, nil)
	neighbour := newBench(t, nil)
	neighbour.ok("bash", args{"command": "sleep 300", "mode": "async", "shellId": "other"})
	started, died := watchFamily(b)
	b.ok("bash", args{"command": `setsid -f sh -c 'exec 3>alive; echo >&3; exec sleep 300' >/dev/null 2>&1`})
	started()
	b.Close()
	died()
	assert.Contains(t, neighbour.ok("list_bash", nil), "other (running)")
}

func TestSecretsAreMaskedBeforeOutputIsCutStreamedOrSaved(t *testing.T) {
	b := newBenchWith(t, Options{Secrets: []string{"QZ-QZQZ-QZQZ-QZQ"}}, nil)
	var streamed strings.Builder
	command := `for i in $(seq 20000); do printf QZ-QZ; printf QZ-QZQZ-QZQ.; done`
	result, err := b.Run(t.Context(), callOf("bash", args{"command": command}),
		func(chunk string) { streamed.WriteString(chunk) })
	require.NoError(t, err)
	path := regexp.MustCompile(`whole output is in (\S+)`).FindStringSubmatch(result.Content)[1]
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("***.", 20000), string(saved))
	assert.Equal(t, string(saved), streamed.String())
	assert.NotContains(t, strings.ReplaceAll(result.Content, path, ""), "Q")
	assert.Equal(t, "QZ-\n[exit code 0]", b.ok("bash", args{"command": "printf QZ-"}),
		"what only began like a secret is not lost")
}
