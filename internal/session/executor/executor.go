// Package executor is the program inside a sandbox: it runs the agent's tools in the working directory.
// A binary that imports it becomes that program when its one argument is sandbox.ExecutorCommand.
package executor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// An executor starts for most turns. Serving from here, and not from main, spares it the time and the memory
// that the server's packages take to initialize. That holds while this package imports little.
func init() {
	if len(os.Args) != 2 || os.Args[1] != sandbox.ExecutorCommand {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, "handoff:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Call carries the shell's values itself. In the sandbox's own environment, bubblewrap would obey them on the host.
type Call struct {
	tool.Call
	Env     []string `json:"env,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
}

// tools makes the real ones at the first call, which brings their environment.
type tools struct {
	root, memo string
	first      sync.Once
	local      *tool.Local
}

func serve() error {
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	t := &tools{root: root}
	err = sandbox.Serve(t)
	if t.local != nil {
		t.local.Close()
	}
	return err
}

func (t *tools) Run(ctx context.Context, encoded json.RawMessage, output io.Writer) (any, error) {
	var call Call
	if err := json.Unmarshal(encoded, &call); err != nil {
		return nil, err
	}
	t.first.Do(func() {
		t.local = tool.NewLocal(tool.Options{
			Root:    t.root,
			Env:     append(os.Environ(), call.Env...),
			Secrets: call.Secrets,
			TempDir: os.TempDir(),
			Dirs:    []string{"/"},
		})
		t.local.Recall(t.memo)
	})
	return t.local.Run(ctx, call.Call, func(chunk string) { _, _ = io.WriteString(output, chunk) })
}

func (t *tools) Memo() (string, bool) {
	if t.local == nil {
		return t.memo, true
	}
	return t.local.Memo()
}

func (t *tools) Recall(memo string) { t.memo = memo }
