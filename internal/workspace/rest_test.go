package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// rests reports whether the executor, known by its process namespace, is a shell just now.
func rests(namespace string) bool {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		if own, _ := os.Readlink(dir + "/ns/pid"); own == namespace {
			if name, _ := os.ReadFile(dir + "/comm"); string(name) == "sh\n" {
				return true
			}
		}
	}
	return false
}

func TestAnExecutorThatRestedGoesOnAsBefore(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	const surroundings = `cat /tmp/kept; readlink /proc/self/ns/pid; ulimit -a; env | grep -v '^\(_\|SHLVL\|OLDPWD\)=' | sort`
	before := r.sh("echo kept > /tmp/kept; " + surroundings)
	namespace := strings.Split(before, "\n")[1]
	for range 2 {
		r.ExpectPause()
		require.Eventually(t, func() bool { return rests(namespace) }, time.Minute, 20*time.Millisecond)
		assert.Equal(t, before, r.sh(surroundings))
	}
	_, canTrace := r.try("cat /proc/$PPID/environ")
	assert.False(t, canTrace, "it has its shield again")
}

func TestAnExecutorStaysWhileAnotherProcessRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.sh(`setsid bash -c "sleep 0.5; cat /proc/$PPID/comm > /tmp/draft; mv /tmp/draft seen" >/dev/null 2>&1 &`)
	r.ExpectPause()
	var seen []byte
	require.Eventually(t, func() bool {
		found, _ := filepath.Glob(filepath.Join(r.manager.Dir(), "task-*/files/work/seen"))
		if len(found) > 0 {
			seen, _ = os.ReadFile(found[0])
		}
		return len(seen) > 0
	}, time.Minute, 20*time.Millisecond)
	assert.Equal(t, "handoff\n", string(seen))
}

func TestNoRequestIsLostAsTheExecutorGoesToRest(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	for i := range 12 {
		r.ExpectPause()
		time.Sleep(
			30*time.Millisecond + time.Duration(i-3)*200*time.Microsecond,
		) // Aims at the moment; any timing must pass.
		var asking sync.WaitGroup
		for _, size := range []int{1, 200_000} {
			asking.Go(func() {
				var output strings.Builder
				_, err := r.Run(t.Context(), sandbox.Command{Args: []string{"wc", "-c"}, Stdin: make([]byte, size)},
					&output)
				assert.NoError(t, err)
				assert.Equal(t, fmt.Sprintln(size), output.String())
			})
		}
		asking.Wait()
	}
}
