package sandbox

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// While the model thinks, an executor would hold most of a session's memory. So it rests: it turns
// into a shell, which turns back into an executor at the blank line before the next request.

const (
	// RestAfter is how long an executor waits for more work before it rests.
	RestAfter = 100 * time.Millisecond
	// memoVariable is set for an executor that may rest, and holds what it knew when it last did.
	memoVariable = "HANDOFF_MEMO"
	restScript   = `read -r _ && exec "$0" ` + ExecutorCommand
)

// desk is where the executor's requests arrive, and knows when there are none.
type desk struct {
	tools Tools
	timer *time.Timer

	// mu is held while a request is read, so that none is ever half read when the executor rests.
	mu         sync.Mutex
	input      *bufio.Reader
	unfinished int
}

func openDesk(tools Tools) (*desk, error) {
	d := &desk{tools: tools, input: bufio.NewReader(os.Stdin)}
	memo, mayRest := os.LookupEnv(memoVariable)
	if mayRest {
		d.timer = time.AfterFunc(RestAfter, d.rest)
	}
	if tools != nil {
		tools.Recall(memo)
	}
	return d, os.Unsetenv(memoVariable)
}

// next waits for a request, which the caller must finish.
func (d *desk) next() (req request, err error) {
	for d.input.Buffered() == 0 {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(syscall.Stdin), Events: unix.POLLIN}}, -1); !errors.Is(err, syscall.EINTR) {
			break
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unfinished++
	var line []byte
	for len(bytes.TrimSpace(line)) == 0 {
		if line, err = d.input.ReadBytes('\n'); err != nil {
			return req, err
		}
	}
	return req, json.Unmarshal(line, &req)
}

func (d *desk) finish() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unfinished--; d.unfinished == 0 && d.timer != nil {
		d.timer.Reset(RestAfter)
	}
}

// rest returns only if the executor has to stay.
func (d *desk) rest() {
	d.mu.Lock()
	defer d.mu.Unlock()
	// Another process in the sandbox may need the executor, and could trace a shell, which has no shield.
	if d.unfinished > 0 || d.input.Buffered() > 0 || !errors.Is(syscall.Kill(-1, 0), syscall.ESRCH) {
		return
	}
	memo, isAll := "", true
	if d.tools != nil {
		memo, isAll = d.tools.Memo()
	}
	if isAll {
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", restScript, os.Args[0]}, append(os.Environ(), memoVariable+"="+memo))
	}
}
