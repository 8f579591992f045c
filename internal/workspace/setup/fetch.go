package setup

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/handoff/handoff/internal/repoconfig"
)

const maxArchiveSize, uploadChunk = 512 << 20, 4 << 20

// load returns an action and its folder in the sandbox.
func (r *runner) load(
	ctx context.Context, ref repoconfig.ActionRef,
) (action *repoconfig.Action, dir string, err error) {
	root := r.Workspace
	if ref.Repo != "" {
		root, err = r.fetch(ctx, ref)
		if err != nil {
			return nil, "", err
		}
	}
	dir = path.Join(root, ref.Dir)
	text, err := r.shell(ctx, nil, `
		for file in "$1/action.yml" "$1/action.yaml"; do if [ -f "$file" ]; then exec cat "$file"; fi; done
		if [ -f "$1/Dockerfile" ]; then echo 'runs: {using: docker}'; exit; fi
		echo "its folder has no action.yml" >&2; exit 1`, dir)
	if err != nil {
		return nil, "", err
	}
	action, err = repoconfig.ParseAction("action.yml", []byte(text))
	return action, dir, err
}

// fetch unpacks an action's repository below the home folder, as some actions put their own folder on the PATH.
func (r *runner) fetch(ctx context.Context, ref repoconfig.ActionRef) (string, error) {
	key := ref.Repo + "@" + ref.Ref
	if dir, ok := r.fetched[key]; ok {
		return dir, nil
	}
	if r.Action == nil {
		return "", errors.New("there is no GitHub host to fetch actions from")
	}
	digest := sha256.Sum256([]byte(key))
	dir := r.persistentDir(fmt.Sprintf("actions/%s/%x", ref.Repo, digest[:6]))
	file := &upload{ctx: ctx, runner: r, name: r.scratch + "/action.tar"}
	archive := bufio.NewWriterSize(file, uploadChunk)
	if err := r.Action(ctx, ref.Repo, ref.Ref, archive); err != nil {
		return "", err
	}
	if err := archive.Flush(); err != nil {
		return "", err
	}
	const unpack = `rm -rf "$2"; mkdir -p "$2"; tar -xof "$1" -C "$2"; rm "$1"`
	if _, err := r.shell(ctx, nil, unpack, file.name, dir); err != nil {
		return "", err
	}
	r.fetched[key] = dir
	return dir, nil
}

// upload writes a file into the sandbox in chunks, because each command's input is held in memory.
type upload struct {
	ctx    context.Context
	runner *runner
	name   string
	size   int
}

func (u *upload) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, uploadChunk) {
		write := `cat >>"$1"`
		if u.size == 0 {
			write = `cat >"$1"`
		}
		u.size += len(chunk)
		if u.size > maxArchiveSize {
			return 0, fmt.Errorf("its repository is larger than %d MiB", maxArchiveSize>>20)
		}
		if _, err := u.runner.shell(u.ctx, chunk, write, u.name); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
