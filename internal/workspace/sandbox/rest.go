package sandbox

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
)

// While the model thinks, an executor would hold most of a session's memory. So it rests: it turns
// into a shell, which turns back into an executor at the blank line before the next request.

const (
	// memoVariable is set for an executor that may rest, and holds what it knew when it last did.
	memoVariable = "HANDOFF_MEMO"
	restScript   = `read -r _ && exec "$0" ` + ExecutorCommand
)

// Rest has the executor give up its memory until the next request, if it can. That request takes a few milliseconds more.
func (b *Box) Rest() { b.offer(request{Rest: true}) }

// desk is where the executor's requests arrive.
type desk struct {
	tools      Tools
	input      *bufio.Reader
	mayRest    bool
	unfinished atomic.Int64
}

func openDesk(tools Tools) (*desk, error) {
	memo, mayRest := os.LookupEnv(memoVariable)
	if tools != nil {
		tools.Recall(memo)
	}
	return &desk{tools: tools, input: bufio.NewReader(os.Stdin), mayRest: mayRest}, os.Unsetenv(memoVariable)
}

func (d *desk) next() (req request, err error) {
	var line []byte
	for len(bytes.TrimSpace(line)) == 0 {
		line, err = d.input.ReadBytes('\n')
		if err != nil {
			return req, err
		}
	}
	return req, json.Unmarshal(line, &req)
}

// rest returns only if the executor has to stay.
func (d *desk) rest() {
	// Another process in the sandbox may need the executor, and could trace a shell, which has no shield.
	if !d.mayRest || d.unfinished.Load() > 0 || d.input.Buffered() > 0 ||
		!errors.Is(syscall.Kill(-1, 0), syscall.ESRCH) {
		return
	}
	memo := ""
	isAll := true
	if d.tools != nil {
		memo, isAll = d.tools.Memo()
	}
	if isAll {
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", restScript, os.Args[0]},
			append(os.Environ(), memoVariable+"="+memo))
	}
}
