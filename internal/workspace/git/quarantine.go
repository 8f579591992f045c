package git

import (
	"bufio"
	"cmp"
	"compress/zlib"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	quarantinePrefix = "quarantine-"
	// abandonedAfter is the age at which a quarantine is taken to be left by a process that died.
	abandonedAfter = time.Hour
)

// Screen reads a file, a folder's listing or a commit's message. Its error keeps the whole pack out of the mirror.
type Screen func(ctx context.Context, content io.Reader) error

// ImportScreened is Import for a pack from a sandbox. Every task can read the mirror, which is seldom pruned, so
// the objects wait in a folder of their own until the screen has passed each one, reachable or not.
// It returns the IDs of those objects. The screen does not see any that the mirror already had.
func (m *Mirror) ImportScreened(ctx context.Context, pack []byte, screen Screen) (screened map[string]bool, _ error) {
	if len(pack) == 0 {
		return nil, nil
	}
	m.Upkeep().removeAbandonedQuarantines()
	dir, err := os.MkdirTemp(m.dir, quarantinePrefix)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// The quotes keep git from splitting the path at a colon.
	env := []string{"GIT_OBJECT_DIRECTORY=" + dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strconv.Quote(m.ObjectsDir())}
	if _, err := (command{dir: m.dir, env: env, stdin: pack}).run(ctx, "unpack-objects", "-q", "--strict"); err != nil {
		return nil, err
	}
	objects, err := screenObjects(ctx, dir, screen)
	if err != nil {
		return nil, err
	}
	screened = map[string]bool{}
	for _, o := range objects {
		screened[strings.ReplaceAll(o.name, "/", "")] = true
		target := filepath.Join(m.ObjectsDir(), o.name)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return nil, err
		}
		if err := os.Rename(filepath.Join(dir, o.name), target); err != nil {
			return nil, err
		}
	}
	return screened, nil
}

// looseObject is an object's file, by its path in a folder of objects.
type looseObject struct{ name, kind string }

// screenObjects screens the loose objects in a folder, and returns them with the files first and the commits last.
func screenObjects(ctx context.Context, dir string, screen Screen) (objects []looseObject, err error) {
	names, err := fs.Glob(os.DirFS(dir), "??/*")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		kind, err := screenObject(ctx, filepath.Join(dir, name), screen)
		if err != nil {
			return nil, err
		}
		objects = append(objects, looseObject{name, kind})
	}
	order := []string{"blob", "tree", "commit", "tag"}
	slices.SortFunc(objects, func(a, b looseObject) int {
		return cmp.Compare(slices.Index(order, a.kind), slices.Index(order, b.kind))
	})
	return objects, nil
}

func screenObject(ctx context.Context, path string, screen Screen) (kind string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return "", err
	}
	content := bufio.NewReader(inflated)
	header, err := content.ReadString(0) // "KIND SIZE\0"
	if err != nil {
		return "", err
	}
	kind, _, _ = strings.Cut(header, " ")
	// A commit's header has only IDs, dates and names such as "Handoff", which a weak password may match.
	for line := header; kind == "commit" && line != "\n" && err == nil; {
		line, err = content.ReadString('\n')
	}
	return kind, screen(ctx, content)
}

func (u Upkeep) removeAbandonedQuarantines() {
	entries, _ := os.ReadDir(u.mirror.dir) // What is not removed now is tried again at the next import.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), quarantinePrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(u.mirror.dir, entry.Name()))
		}
	}
}
