package session

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// callTimeout is beyond any tool's own wait, so only an executor that was frozen reaches it.
const callTimeout = 20 * time.Minute

var errFrozen = errors.New("the sandbox stopped answering")

// ServeExecutor is the program inside a sandbox: it runs the agent's tools in the working directory.
func ServeExecutor() error {
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	var tools *tool.Local
	var first sync.Once
	defer func() {
		if tools != nil {
			tools.Close()
		}
	}()
	return sandbox.Serve(func(ctx context.Context, encoded json.RawMessage, output io.Writer) (any, error) {
		var call toolCall
		if err := json.Unmarshal(encoded, &call); err != nil {
			return nil, err
		}
		first.Do(func() {
			tools = tool.NewLocal(tool.Options{
				Root: root, Env: append(os.Environ(), call.Env...), Secrets: call.Secrets, TempDir: os.TempDir(), Dirs: []string{"/"},
			})
		})
		return tools.Run(ctx, call.Call, func(chunk string) { _, _ = io.WriteString(output, chunk) })
	})
}

// toolCall carries the shell's values itself. In the sandbox's own environment, bubblewrap would obey them on the host.
type toolCall struct {
	tool.Call
	Env     []string `json:"env,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
}

// executor is the worker's end of ServeExecutor.
type executor struct {
	workspace    *workspace.Workspace
	env, secrets []string
}

func (e executor) Run(ctx context.Context, call tool.Call, onOutput func(string)) (result tool.Result, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errFrozen)
	defer cancel()
	err = e.workspace.Call(ctx, toolCall{call, e.env, e.secrets}, writerFunc(onOutput), &result)
	if err != nil && errors.Is(context.Cause(ctx), errOutOfTime) {
		e.workspace.StopProcesses() // Nothing may write while the turn's files are saved.
	}
	if errors.Is(err, sandbox.ErrExited) || errors.Is(err, errFrozen) {
		e.workspace.StopProcesses()
		return tool.Refuse("The sandbox ended during this call, perhaps because a command killed it or used up its memory. " +
			"The next call starts a new one: the repository's files are kept, but processes and /tmp are gone."), nil
	}
	return result, err
}

type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}
