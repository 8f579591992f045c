package setup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxHashedFiles keeps the list of digests below maxFileSize, the limit on a script's output.
const maxHashedFiles = 15_000

// hashFiles returns the SHA-256 of the digests of the workspace's files that match, or "" if none does.
func (r *runner) hashFiles(ctx context.Context, patterns []string) (string, error) {
	found := &fileMatcher{}
	for pattern := range strings.Lines(strings.Join(patterns, "\n")) {
		glob, excludes := strings.CutPrefix(strings.TrimSpace(pattern), "!")
		if glob != "" {
			relative := strings.TrimPrefix(r.withoutLinks(r.absolute(glob)), r.Workspace+"/")
			found.rules = append(found.rules, fileRule{path.Clean(relative), excludes})
		}
	}
	list := script(nil, `cd "$1"; find . -name .git -prune -o -type f -print0 2>/dev/null || :`, r.Workspace)
	if err := r.exec(ctx, list, found); err != nil || len(found.files) == 0 {
		return "", err
	}
	slices.Sort(found.files)
	digests, err := r.shell(ctx, []byte(strings.Join(found.files, "\x00")),
		`cd "$1"; xargs -0 sha256sum | tr -d '\\' | cut -c1-64`, r.Workspace)
	if err != nil {
		return "", err
	}
	raw, err := hex.DecodeString(strings.ReplaceAll(digests, "\n", ""))
	return fmt.Sprintf("%x", sha256.Sum256(raw)), err
}

// absolute resolves a path from the workspace.
func (r *runner) absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(r.Workspace, name)
}

type fileRule struct {
	glob     string
	excludes bool
}

// fileMatcher is a writer that reads a NUL-separated list of files, and keeps the names that its rules select.
type fileMatcher struct {
	rules   []fileRule
	files   []string
	size    int
	partial []byte
}

func (m *fileMatcher) Write(list []byte) (int, error) {
	names := bytes.Split(append(m.partial, list...), []byte{0})
	m.partial = names[len(names)-1]
	for _, name := range names[:len(names)-1] {
		if m.selects(strings.TrimPrefix(string(name), "./")) {
			m.files = append(m.files, string(name))
			m.size += len(name)
		}
	}
	if len(m.files) > maxHashedFiles || m.size+len(m.partial) > 8*maxFileSize {
		return 0, fmt.Errorf("more than %d files match: narrow the pattern", maxHashedFiles)
	}
	return len(list), nil
}

func (m *fileMatcher) selects(name string) bool {
	for _, rule := range slices.Backward(m.rules) {
		if doublestar.MatchUnvalidated(rule.glob, name) || doublestar.MatchUnvalidated(rule.glob+"/**", name) {
			return !rule.excludes
		}
	}
	return false
}
