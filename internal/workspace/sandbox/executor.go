package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
)

// Tools runs tool calls inside the sandbox.
type Tools interface {
	// Run runs one call. Its result is sent as JSON.
	Run(ctx context.Context, call json.RawMessage, output io.Writer) (any, error)
}

// Serve is the executor. It answers on standard output until standard input closes.
func Serve(tools Tools) error {
	if err := applyLimits(); err != nil {
		return fmt.Errorf("applying the sandbox's limits: %w", err)
	}
	if err := guest.BecomeUser(); err != nil {
		return fmt.Errorf("becoming the ordinary user: %w", err)
	}
	if err := secret.Shield(); err != nil {
		return fmt.Errorf("protecting the executor's memory: %w", err)
	}
	if err := serveSockets(); err != nil {
		return fmt.Errorf("passing sockets to the worker: %w", err)
	}
	ctx, cancelAll := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancelAll()

	out := &replies{encoder: json.NewEncoder(os.Stdout)}
	requests := json.NewDecoder(os.Stdin)
	var jobs sync.Map
	for {
		var req request
		err := requests.Decode(&req)
		// The worker may close the sandbox while it is still writing a request.
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading a request: %w", err)
		}
		if req.Command == nil && req.Call == nil {
			if running, ok := jobs.Load(req.ID); ok {
				running.(*job).take(req.Input)
			}
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		j := &job{cancel: cancel, input: make(chan []byte, maxUnreadInputs)}
		jobs.Store(req.ID, j)
		running.Go(func() {
			defer jobs.Delete(req.ID)
			defer cancel()
			out.send(answer(ctx, req, j.input, tools, outputWriter{out, req.ID}))
		})
	}
}

const maxUnreadInputs = 256

// job is a request that is being answered.
type job struct {
	cancel context.CancelFunc
	input  chan []byte
}

// take passes input to the job, or cancels the job if input is nil. It never blocks: a job that has stopped reading is
// cancelled too, so that it does not hold up other requests.
func (j *job) take(input []byte) {
	if input != nil {
		select {
		case j.input <- input:
			return
		default:
		}
	}
	j.cancel()
}

// answer runs a request to its end, and returns the last reply.
func answer(ctx context.Context, req request, input <-chan []byte, tools Tools, output io.Writer) reply {
	var result any
	var err error
	if req.Command != nil {
		result, err = runCommand(ctx, *req.Command, input, output)
	} else {
		result, err = tools.Run(ctx, req.Call, output)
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

func runCommand(ctx context.Context, command Command, input <-chan []byte, output io.Writer) (Exit, error) {
	if command.Builtin != "" {
		var exit Exit
		err := guest.WithAllFiles(func() { exit = runBuiltin(ctx, command, output) })
		return exit, err
	}
	if command.InService != nil {
		return runInService(ctx, command, input, output)
	}
	stderr := NewTail(8 << 10)
	cmd := exec.CommandContext(ctx, programOf(command), command.Args[1:]...)
	cmd.Dir = command.Dir
	cmd.Env = append(os.Environ(), command.Env...)
	cmd.Stdin = bytes.NewReader(command.Stdin)
	cmd.Stdout = output
	cmd.Stderr = stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if command.AllFiles {
		guest.GrantAllFiles(cmd.SysProcAttr)
	}
	if command.MergeStderr {
		cmd.Stderr = output
	}
	if command.MayLeaveProcesses {
		cmd.WaitDelay = 2 * time.Second
	}
	if command.Interactive {
		cmd.Stdin = nil
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return Exit{}, err
		}
		go feed(ctx, stdin, input)
	}
	err := StartCommand(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if cmd.ProcessState == nil { // It did not start. A failure after that is reported by the exit code.
		return Exit{}, err
	}
	return Exit{Code: cmd.ProcessState.ExitCode(), Stderr: stderr.String()}, nil
}

// programOf looks the program up on the PATH in command.Env. os/exec would use the executor's own PATH.
func programOf(command Command) string {
	name := command.Args[0]
	for _, entry := range slices.Backward(command.Env) {
		if path, isPath := strings.CutPrefix(entry, "PATH="); isPath && !strings.Contains(name, "/") {
			for _, dir := range filepath.SplitList(path) {
				if program := filepath.Join(dir, name); filepath.IsAbs(dir) && isProgram(program) {
					return program
				}
			}
			break
		}
	}
	return name
}

func feed(ctx context.Context, stdin io.Writer, input <-chan []byte) {
	for {
		select {
		case chunk := <-input:
			_, _ = stdin.Write(chunk) // If it has exited, the reply says so.
		case <-ctx.Done():
			return
		}
	}
}

// replies writes whole replies to the worker, from any goroutine.
type replies struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

// send ignores errors. If the worker is gone, standard input closes too, and Serve returns.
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
