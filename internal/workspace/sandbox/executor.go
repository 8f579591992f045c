package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/secret"
)

// Handler runs one tool call inside the sandbox. Its result is sent as JSON.
type Handler func(ctx context.Context, call json.RawMessage, output io.Writer) (any, error)

// Serve is the executor. It answers on standard output until standard input closes.
func Serve(handle Handler) error {
	if err := secret.Shield(); err != nil {
		return err
	}
	ctx, cancelAll := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancelAll()

	out := &replies{encoder: json.NewEncoder(os.Stdout)}
	var cancels sync.Map
	for requests := json.NewDecoder(os.Stdin); ; {
		var req request
		if err := requests.Decode(&req); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if req.Command == nil && req.Call == nil {
			if cancel, ok := cancels.Load(req.ID); ok {
				cancel.(context.CancelFunc)()
			}
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		cancels.Store(req.ID, cancel)
		running.Go(func() {
			defer cancels.Delete(req.ID)
			defer cancel()
			out.send(answer(ctx, req, handle, outputWriter{out, req.ID}))
		})
	}
}

func answer(ctx context.Context, req request, handle Handler, output io.Writer) reply {
	var result any
	var err error
	if req.Command != nil {
		result, err = runCommand(ctx, *req.Command, output)
	} else {
		result, err = handle(ctx, req.Call, output)
	}
	last := reply{ID: req.ID, Done: true}
	if err == nil {
		last.Result, err = json.Marshal(result)
	}
	if err != nil {
		last.Error = err.Error()
	}
	return last
}

func runCommand(ctx context.Context, command Command, output io.Writer) (Exit, error) {
	stderr := NewTail(8 << 10)
	cmd := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	cmd.Dir, cmd.Env = command.Dir, append(os.Environ(), command.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(command.Stdin), output, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if command.MergeStderr {
		cmd.Stderr = output
	}
	if command.MayLeaveProcesses {
		cmd.WaitDelay = 2 * time.Second
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Exit{}, err
	}
	return Exit{Code: cmd.ProcessState.ExitCode(), Stderr: stderr.String()}, nil
}

type replies struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

// send has nobody to report to: if the worker is gone, standard input closes too.
func (r *replies) send(message reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.encoder.Encode(message)
}

type outputWriter struct {
	out *replies
	id  uint64
}

func (w outputWriter) Write(output []byte) (int, error) {
	for chunk := range slices.Chunk(output, 256<<10) {
		w.out.send(reply{ID: w.id, Output: chunk})
	}
	return len(output), nil
}
