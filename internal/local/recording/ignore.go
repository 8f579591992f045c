package recording

import (
	"context"
	"errors"
	"os/exec"
	"path"
	"strings"
)

// ignoredAmong returns the paths that git ignores. Those that the user's repository tracks are not.
func (r *Recorder) ignoredAmong(ctx context.Context, names []string) (map[string]bool, error) {
	if len(names) == 0 {
		return nil, nil
	}
	ask := func(where ...string) (string, error) {
		input := strings.NewReader("./" + strings.Join(names, "\x00./") + "\x00") // A leading colon would be magic.
		out, err := output(
			gitIn(ctx, r.store.work, input, append(where, "check-ignore", "--no-index", "-z", "--stdin")...),
		)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
			return "", nil
		}
		return out, err
	}
	out, err := ask()
	if err != nil { // Outside a repository, .gitignore files still count.
		out, err = ask("--git-dir="+r.store.dir, "--work-tree="+r.store.work)
	}
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(out, "\x00") {
		name = strings.TrimPrefix(name, "./")
		if name != "" && !r.isTracked(ctx, name) {
			ignored[name] = true
		}
	}
	return ignored, err
}

// isTracked reports whether a path that matches an ignore rule is in the user's index, or has such a file below it.
func (r *Recorder) isTracked(ctx context.Context, name string) bool {
	if r.tracked == nil {
		r.tracked = map[string]bool{}
		out, _ := output(
			gitIn(ctx, r.store.work, nil, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"),
		) // No repository, no index.
		for file := range strings.SplitSeq(out, "\x00") {
			for ; file != "" && file != "."; file = path.Dir(file) {
				r.tracked[file] = true
			}
		}
	}
	return r.tracked[name]
}
