package git

import (
	"context"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

// maxCountedFile is the size above which a file's lines are not counted, since git would hold it in memory.
const maxCountedFile = "32m"

// Measure counts the files and the lines that differ between two trees.
func (m *Mirror) Measure(ctx context.Context, from, to string) (size task.Size, _ error) {
	var listing strings.Builder
	config := [][2]string{{"core.bigFileThreshold", maxCountedFile}}
	err := m.compare(ctx, from, to, &listing, config, "--numstat", "-M", "--no-ext-diff", "--no-textconv")
	for line := range strings.Lines(listing.String()) {
		added, rest, _ := strings.Cut(line, "\t")
		deleted, _, _ := strings.Cut(rest, "\t")
		// A binary file has dashes, which count as zero.
		additions, _ := strconv.Atoi(added)
		deletions, _ := strconv.Atoi(deleted)
		size.Files++
		size.Additions += additions
		size.Deletions += deletions
	}
	return size, err
}
