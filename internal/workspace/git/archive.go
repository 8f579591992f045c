package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/handoff/handoff/internal/fault"
)

// Archive writes the files of a remote's tag, branch or commit as a tar archive. It fetches no history,
// and in an outage it makes do with what the name last meant.
func (m *Mirror) Archive(ctx context.Context, remote Remote, name string, archive io.Writer) error {
	if !IsBranchName(name) {
		return fmt.Errorf("%q is not a tag, a branch or a commit", name)
	}
	ref := fmt.Sprintf("refs/archived/%x", sha256.Sum256([]byte(name)))
	if isCached := m.Has(ctx, ref); !isCached || !IsObjectID(name) {
		err := m.locked(ctx, func() error {
			_, err := remote.run(ctx, command{dir: m.dir}, "fetch", "--quiet", "--no-tags", "--depth=1", "--",
				remote.URL, "+"+name+":"+ref)
			return err
		})
		if err != nil && (!isCached || fault.Of(err).Kind == fault.Deterministic) {
			return err
		}
	}
	_, err := command{dir: m.dir, stdout: archive}.run(ctx, "archive", "--format=tar", ref)
	return err
}
