// Package executor is the program inside a sandbox: it runs the agent's tools in the working directory.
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

// Call is a tool call, with the environment variables and secrets for the agent's shell. The variables are sent with
// the call, because bubblewrap runs on the host and would obey one such as LD_PRELOAD in the sandbox's environment.
type Call struct {
	tool.Call
	Env     []string `json:"env,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
}

// Serve answers the worker's requests until standard input closes.
func Serve() error {
	root, err := os.Getwd()
	if err != nil {
		return fmt.Errorf("finding the working directory: %w", err)
	}
	tools := &lazyTools{root: root}
	defer tools.close()
	return sandbox.Serve(tools)
}

// lazyTools creates the tools at the first call, because that call carries their environment.
type lazyTools struct {
	root   string
	create sync.Once
	local  *tool.Local
}

func (t *lazyTools) Run(ctx context.Context, encoded json.RawMessage, output io.Writer) (any, error) {
	var call Call
	if err := json.Unmarshal(encoded, &call); err != nil {
		return nil, fmt.Errorf("decoding a tool call: %w", err)
	}
	t.create.Do(func() {
		t.local = tool.NewLocal(tool.Options{
			Root:    t.root,
			Env:     append(os.Environ(), call.Env...),
			Secrets: call.Secrets,
			TempDir: os.TempDir(),
			Dirs:    []string{"/"},
			// A server's permission rules allow every write by default.
			ProtectDotGit: true,
			Start:         sandbox.StartCommand,
		})
	})
	return t.local.Run(ctx, call.Call, func(chunk string) { _, _ = io.WriteString(output, chunk) })
}

func (t *lazyTools) close() {
	if t.local != nil {
		t.local.Close()
	}
}
