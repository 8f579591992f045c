// Package tool holds the agent's built-in tools. They run beside the files: in a sandbox's executor,
// or in process on a plain directory.
package tool

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Call asks for one tool to run.
type Call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Hidden holds absolute paths of files and directories that grep and glob neither search nor list.
	Hidden []string `json:"hidden,omitempty"`
	// Listing is for a call of Surroundings that comes while the work tree is still being checked out. It has the names
	// that the top directory will have, as ListTop returns them. If it is nil, the tool reads the directory.
	Listing []string `json:"listing,omitempty"`
}

// Result is what the model is told. A mistake by the model gives a failed result, not an error.
type Result struct {
	Content string  `json:"content"`
	Failed  bool    `json:"failed,omitempty"`
	Images  []Image `json:"images,omitempty"`
}

// Refuse returns a failed result. Its text should tell the model what to do next.
func Refuse(format string, args ...any) Result {
	return Result{Content: fmt.Sprintf(format, args...), Failed: true}
}

// Options says where the tools work.
type Options struct {
	// Root is the working directory.
	Root string
	// Env is the whole environment of commands: nothing is inherited.
	Env []string
	// TempDir holds long outputs, and is open to the file tools. Without it, long outputs are not saved.
	TempDir string
	// Dirs are further directories open to the file tools. "/" opens everything.
	Dirs []string
	// Secrets are masked in a command's output before it is shortened, streamed or saved.
	Secrets []string
	// ProtectDotGit makes the file tools refuse paths in .git, as they always refuse git's other files.
	// Without it the caller's permission rules decide, so that a person can allow write(.git).
	ProtectDotGit bool
	// Start, if set, starts the shell of each command.
	Start func(*exec.Cmd) error
}

// Local runs tools on this machine.
type Local struct {
	opts Options
	// dirs is every directory open to the file tools, Root first.
	dirs []string
	// mark is a unique environment variable that commands get. Close uses it to find the processes that they started.
	mark   string
	shells shells
	// writing lets one call change files at a time, so that none acts on what another is about to change.
	writing  sync.Mutex
	seen     seenFiles
	gitFiles *gitFiles
	index    index
	now      func() time.Time
}

// NewLocal returns tools that work in opts.Root. The caller must Close them.
func NewLocal(opts Options) *Local {
	opts.Root = canonical(opts.Root)
	if opts.TempDir != "" {
		opts.TempDir = canonical(opts.TempDir)
	}
	l := &Local{opts: opts, dirs: []string{opts.Root}, mark: "HANDOFF_PROCESS_" + rand.Text() + "=1", now: time.Now}
	l.gitFiles = newGitFiles(opts.Root, l.environment())
	for _, dir := range append([]string{opts.TempDir}, opts.Dirs...) {
		if dir != "" {
			l.dirs = append(l.dirs, canonical(dir))
		}
	}
	return l
}

func canonical(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return followLinks(dir)
}

// Run runs one call, and is safe for concurrent use. onOutput, which may be nil, gets a command's output as it
// appears. Run returns an error only if ctx ends, and then it has killed the command.
func (l *Local) Run(ctx context.Context, call Call, onOutput func(chunk string)) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if call.Name == Surroundings {
		return Result{Content: Clean(l.surroundings(call))}, nil
	}
	var images []Image
	in := invocation{ctx: ctx, arguments: call.Arguments, hidden: call.Hidden, onOutput: onOutput, images: &images}
	content, mistake := l.dispatch(call.Name, in)
	if mistake == nil {
		return Result{Content: Clean(content), Images: images}, nil
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	return Result{Content: Clean(mistake.Error()), Failed: true}, nil
}

// Close ends every process that the tools started. It misses only a process that both left its session and cleared its
// environment.
func (l *Local) Close() {
	if used := l.shells.close(); used {
		signalAll(func() []int { return markedProcesses(l.mark) }, syscall.SIGKILL, killRounds)
	}
}

func (l *Local) dispatch(name string, in invocation) (string, error) {
	for _, b := range builtins {
		if b.Name == name {
			return b.run(l, in)
		}
	}
	return "", fmt.Errorf("there is no tool named %q", name)
}

// invocation is what a tool is given for one call. Any error that the tool returns is shown to the model.
type invocation struct {
	ctx       context.Context
	arguments json.RawMessage
	hidden    []string
	onOutput  func(string)
	// images collects the pictures that go with the tool's text.
	images *[]Image
}

func (in invocation) decode(into any) error {
	if len(in.arguments) == 0 {
		return nil
	}
	err := json.Unmarshal(in.arguments, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Errorf("argument %s cannot be a JSON %s; see the tool's schema", mismatch.Field, mismatch.Value)
	}
	if err != nil {
		return errors.New("the arguments must be a JSON object")
	}
	return nil
}

func missing(argument string) error { return fmt.Errorf("argument %s is required", argument) }
