package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/lfs"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const commandTimeout = 15 * time.Minute

// errGitFailed is a command that ran, and ended with an error.
var errGitFailed = errors.New("git failed in the sandbox")

// shell runs Handoff's own commands in a workspace's sandbox.
type shell struct {
	box *lazySandbox
	// These are the work tree, the home directory and the mirror's object store, as the sandbox sees them.
	root, home, objects string
	// env adds to every command's environment.
	env []string
	// fetchesLargeFiles means that a checkout downloads the Git LFS files that are missing.
	fetchesLargeFiles bool
}

// onIndexCopy returns a shell in which git uses the copy of the agent's index.
func (sh shell) onIndexCopy() shell {
	sh.env = []string{"GIT_INDEX_FILE=" + sh.root + "/" + indexCopy}
	return sh
}

// run runs one of Handoff's own commands on the agent's repository, with the agent's configuration. The command does
// not pass the permission gate, so it runs no git hooks and no fsmonitor, which may be scripts that the agent edited.
func (sh shell) run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	env := []string{
		"GIT_DIR=" + sh.root + "/.git", "GIT_WORK_TREE=" + sh.root, "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + sh.objects,
		"PATH=" + sh.box.launcher.ScriptPath(sh.box.spec),
		lfs.SkipVariable + "=" + strconv.FormatBool(!sh.fetchesLargeFiles),
		"GIT_CONFIG_COUNT=4",
		"GIT_CONFIG_KEY_0=core.hooksPath", "GIT_CONFIG_VALUE_0=" + os.DevNull,
		"GIT_CONFIG_KEY_1=core.fsmonitor", "GIT_CONFIG_VALUE_1=",
		"GIT_CONFIG_KEY_2=submodule.recurse", "GIT_CONFIG_VALUE_2=false",
		// Handoff's LFS filter gives the same pointers as git-lfs, which may be configured but not on this PATH.
		"GIT_CONFIG_KEY_3=include.path", "GIT_CONFIG_VALUE_3=" + sh.root + "/.git/" + sandbox.DefaultsFile,
	}
	// What sudo has left in the work tree or in .git must not stop a checkpoint.
	return sh.outputOf(ctx, sandbox.Command{Args: args, Stdin: stdin, Env: append(env, sh.env...), AllFiles: true})
}

// builtin runs one of the executor's own commands on some paths.
func (sh shell) builtin(ctx context.Context, name sandbox.Builtin, paths []string, args ...string) ([]byte, error) {
	return sh.outputOf(ctx, sandbox.Command{Builtin: name, Args: args, Stdin: listOf(paths)})
}

func (sh shell) outputOf(ctx context.Context, command sandbox.Command) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	output := &git.CappedBuffer{Limit: MaxSnapshotBytes}
	exit, err := sh.box.Run(ctx, command, output)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("%w: %s", errGitFailed, cmp.Or(exit.Limit, exit.Stderr))
	}
	return output.Bytes, err
}

func (sh shell) script(ctx context.Context, script string, args ...string) ([]byte, error) {
	return sh.pipe(ctx, nil, script, args...)
}

// pipe runs a script that reads stdin.
func (sh shell) pipe(ctx context.Context, stdin []byte, script string, args ...string) ([]byte, error) {
	return sh.run(ctx, stdin, append([]string{"bash", "-c", script, "bash"}, args...)...)
}

// sections runs a script that calls `next` between the parts of its output, and returns those parts.
// It fails unless there are count of them.
func (sh shell) sections(
	ctx context.Context, count int, stdin []byte, script string, args ...string,
) ([][]byte, error) {
	boundary := rand.Text()
	output, err := sh.pipe(ctx, stdin, "next() { printf "+boundary+"; }\n"+script, args...)
	if err != nil {
		return nil, err
	}
	parts := bytes.Split(output, []byte(boundary))
	if len(parts) != count {
		return nil, fmt.Errorf("%w: its answer has %d parts, not %d", errGitFailed, len(parts), count)
	}
	return parts, nil
}

// runOnAgentsRepository runs a command whose failure costs nothing, because the agent may have broken its repository.
func (sh shell) runOnAgentsRepository(ctx context.Context, args ...string) error {
	if _, err := sh.run(ctx, nil, args...); !errors.Is(err, errGitFailed) {
		return err
	}
	return nil
}

// fileSizes returns the size of each file in the output of sandbox.ListFiles, by its path.
func fileSizes(listing []byte) map[string]int64 {
	sizes := map[string]int64{}
	for _, entry := range names(listing) {
		if fields := strings.SplitN(entry, " ", 3); len(fields) == 3 {
			sizes[fields[2]], _ = strconv.ParseInt(fields[0], 10, 64)
		}
	}
	return sizes
}

// names splits what git lists with -z.
func names(listing []byte) []string {
	return strings.FieldsFunc(string(listing), func(r rune) bool { return r == 0 })
}

// listOf is the reverse of names.
func listOf(items []string) []byte {
	var listing []byte
	for _, item := range items {
		listing = append(append(listing, item...), 0)
	}
	return listing
}

func line(output []byte) string { return string(bytes.TrimSpace(output)) }

// without returns the items of a that b lacks.
func without(a, b []string) []string {
	sorted := slices.Sorted(slices.Values(b))
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool {
		_, found := slices.BinarySearch(sorted, item)
		return found
	})
}
