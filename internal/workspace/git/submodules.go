package git

import (
	"context"
	"strings"
)

// Submodule is a link from a path to a commit of another repository.
type Submodule struct{ Path, URL, Commit string }

// Submodules returns a tree's submodules. It reads their URLs from .gitmodules in the commit named declaring.
func (m *Mirror) Submodules(ctx context.Context, declaring, tree string) (found []Submodule, err error) {
	if !m.Has(ctx, declaring+":.gitmodules") {
		return nil, nil
	}
	// With --blob, git would refuse a byte order mark, which it accepts in a file.
	declared, err := m.ReadBlob(ctx, declaring+":.gitmodules")
	if err != nil {
		return nil, err
	}
	listing, err := command{dir: m.dir, stdin: declared}.run(ctx, "config", "-z", "--no-includes", "-f", "-", "--list")
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	urls := map[string]string{}
	for entry := range strings.SplitSeq(listing, "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		values[key] = value
	}
	for key, path := range values {
		if section, isPath := strings.CutSuffix(key, ".path"); isPath {
			urls[path] = values[section+".url"]
		}
	}
	// With -d, git lists only directories and submodules.
	listing, err = m.git(ctx, "ls-tree", "-z", "-r", "-d", "--end-of-options", tree)
	for entry := range strings.SplitSeq(listing, "\x00") {
		link, isLink := strings.CutPrefix(entry, "160000 commit ")
		if commit, path, _ := strings.Cut(link, "\t"); isLink && urls[path] != "" {
			found = append(found, Submodule{Path: path, URL: urls[path], Commit: commit})
		}
	}
	return found, err
}

// FetchCommit brings in a commit by its name alone.
func (m *Mirror) FetchCommit(ctx context.Context, remote Remote, sha string) error {
	if m.Has(ctx, "refs/fetched/"+sha) {
		return nil
	}
	return m.locked(ctx, func() error { return m.fetch(ctx, remote, sha+":refs/fetched/"+sha) })
}
