package setup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
)

const maxFileSize = 1 << 20

var errTooLarge = errors.New("it is larger than 1 MiB")

// host describes the sandbox as it was before the first step.
type host struct {
	// scratch is a directory for the steps' scripts and GITHUB_* files. It is removed after the last step.
	scratch                     string
	basePath, node, nodeVersion string
	hasBash                     bool
}

// persistentDir returns a directory that remains after the steps, for the agent to use.
func (r *runner) persistentDir(name string) string { return path.Join(r.Home, ".runner", name) }

// noSudo is the steps' sudo where there is no root. It explains that, even when an action or a script calls it.
const noSudo = "#!/bin/sh\necho 'sudo: the sandbox has no root, and its system is read-only. " +
	repoconfig.InsteadOfRoot + "' >&2\nexit 1\n"

// homeDirs are on a hosted runner's PATH, because package managers install programs there.
var homeDirs = []string{".local/bin", ".cargo/bin", ".dotnet/tools", ".config/composer/vendor/bin"}

func (r *runner) prepare(ctx context.Context) error {
	found, err := r.shell(ctx, nil, `
		scratch=$(mktemp -d)
		mkdir -p "$scratch/bin" "$1" "$2"
		printf '%s\0' "$scratch" "$PATH" "$(command -v node)" "$(node --version 2>/dev/null)" "$(command -v bash)"`,
		r.toolCache(), r.persistentDir("temp"))
	if err != nil {
		return err
	}
	parts := strings.Split(found, "\x00")
	if len(parts) != 6 {
		return fmt.Errorf("its shell answered %.200q", found)
	}
	r.host = host{scratch: parts[0], basePath: parts[1], node: parts[2], nodeVersion: parts[3], hasBash: parts[4] != ""}
	event, err := json.Marshal(r.event())
	if err != nil {
		return err
	}
	_, err = r.shell(ctx, event, `cat >"$1"`, r.scratch+"/event.json")
	if err != nil {
		return err
	}
	if r.SharedTools != nil {
		if err := r.linkSharedTools(ctx, r.SharedTools.Entries()...); err != nil {
			return err
		}
	}
	if !r.HasRoot {
		_, err = r.shell(ctx, []byte(noSudo), `cat >"$1"; chmod +x "$1"`, r.scratch+"/bin/sudo")
		return err
	}
	for _, dir := range homeDirs {
		r.path = append(r.path, path.Join(r.Home, dir))
	}
	// As on a hosted runner, pip installs outside a virtual environment.
	r.env["PIP_BREAK_SYSTEM_PACKAGES"] = "1"
	return nil
}

// exec returns an error unless the command succeeds, and sets fault if the sandbox is to blame.
func (r *runner) exec(ctx context.Context, command sandbox.Command, output io.Writer) error {
	exit, err := r.Sandbox.Run(ctx, command, output)
	switch {
	case err == nil && exit.Code == 0:
		return nil
	case exit.Limit != "":
		return errors.New(strings.TrimSuffix(exit.Limit, "."))
	case err == nil && exit.Stderr != "":
		return errors.New(strings.TrimSpace(exit.Stderr))
	case err == nil:
		return fmt.Errorf("the process ended with exit code %d", exit.Code)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, sandbox.ErrExited) || !r.responds():
		r.fault = err
	}
	return err
}

// responds reports whether the sandbox still runs commands. A command can also fail to start for a reason of its own,
// such as a huge environment.
func (r *runner) responds() bool {
	_, err := r.Sandbox.Run(r.outer, sandbox.Command{Args: []string{"sh", "-c", ":"}}, io.Discard)
	return err == nil
}

func script(stdin []byte, text string, args ...string) sandbox.Command {
	return sandbox.Command{Args: append([]string{"sh", "-ec", text, "sh"}, args...), Stdin: stdin}
}

// shell runs a script of our own, which sees nothing of the steps' environment, and returns its output.
func (r *runner) shell(ctx context.Context, stdin []byte, text string, args ...string) (string, error) {
	var output boundedBuffer
	command := script(stdin, text, args...)
	if r.basePath != "" {
		command.Env = []string{"PATH=" + guest.GNUDir + ":" + r.basePath}
	}
	err := r.exec(ctx, command, &output)
	return output.data.String(), err
}

type boundedBuffer struct{ data bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxFileSize {
		return 0, errTooLarge
	}
	return b.data.Write(p)
}
