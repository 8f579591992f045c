package recording

import (
	"context"
	"errors"
	"os/exec"
	"path"
	"strings"
)

// ignoredAmong returns which of the paths git ignores. A path that the user's repository tracks is never ignored.
func (r *Recorder) ignoredAmong(ctx context.Context, names []string) (map[string]bool, error) {
	if len(names) == 0 {
		return nil, nil
	}
	ask := func(where ...string) (string, error) {
		// "./" stops git from reading a leading colon as pathspec magic.
		input := strings.NewReader("./" + strings.Join(names, "\x00./") + "\x00")
		args := append(where, "check-ignore", "--no-index", "-z", "--stdin")
		out, err := output(gitIn(ctx, r.store.work, input, args...))
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
			return "", nil
		}
		return out, err
	}
	out, err := ask()
	if err != nil { // Outside a repository, use the store as the git directory, so that .gitignore files still apply.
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

// isTracked reports whether a path that matches an ignore rule is in the user's index, or is a folder that
// contains such a file.
func (r *Recorder) isTracked(ctx context.Context, name string) bool {
	if r.tracked == nil {
		r.tracked = map[string]bool{}
		// This fails outside a repository, where nothing is tracked.
		out, _ := output(gitIn(ctx, r.store.work, nil, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))
		for file := range strings.SplitSeq(out, "\x00") {
			for ; file != "" && file != "."; file = path.Dir(file) {
				r.tracked[file] = true
			}
		}
	}
	return r.tracked[name]
}
