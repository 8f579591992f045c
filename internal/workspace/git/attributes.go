package git

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Attribute returns the value that a commit's .gitattributes files give each of the paths, where they give one.
// An attribute that is only named is "set", and one that is named after a minus is "unset".
func (m *Mirror) Attribute(ctx context.Context, commit, name string, paths []string) (map[string]string, error) {
	scratch, err := os.MkdirTemp("", "handoff-index-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	c := command{dir: m.dir, env: []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}}
	if _, err := c.run(ctx, "read-tree", commit); err != nil {
		return nil, err
	}
	if err := m.dropByteOrderMarks(ctx, c); err != nil {
		return nil, err
	}
	var listing bytes.Buffer
	c.stdin = []byte(strings.Join(paths, "\x00"))
	c.stdout = &listing
	_, err = c.run(ctx, "check-attr", "--cached", "--stdin", "-z", name)
	values := map[string]string{}
	for answer := range slices.Chunk(strings.Split(listing.String(), "\x00"), 3) { // The path, the name and its value.
		if len(answer) == 3 && answer[2] != "unspecified" {
			values[answer[0]] = answer[2]
		}
	}
	return values, err
}

// dropByteOrderMarks takes the mark off the .gitattributes files in a command's index. Git skips it in a work tree, but
// in an index takes it for part of the first pattern.
func (m *Mirror) dropByteOrderMarks(ctx context.Context, index command) error {
	listing, err := index.run(ctx, "ls-files", "-z", "--stage", "--", ":(glob)**/.gitattributes")
	if err != nil {
		return err
	}
	for entry := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about) // The mode, the ID and the stage.
		if len(fields) == 0 || !strings.HasPrefix(fields[0], "100") {
			continue
		}
		content, err := m.ReadBlob(ctx, fields[1])
		if err != nil {
			return err
		}
		content, isMarked := bytes.CutPrefix(content, []byte("\uFEFF"))
		if !isMarked {
			continue
		}
		id, err := command{dir: m.dir, stdin: content}.run(ctx, "hash-object", "-w", "--stdin")
		if err != nil {
			return err
		}
		if _, err := index.run(ctx, "update-index", "--cacheinfo", fields[0], id, name); err != nil {
			return err
		}
	}
	return nil
}
