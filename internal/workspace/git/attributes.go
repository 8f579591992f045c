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
