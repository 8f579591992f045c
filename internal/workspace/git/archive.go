package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/handoff/handoff/internal/fault"
)

// Archive writes the files of a remote's tag, branch or commit as a tar archive. It fetches no history. If the remote
// cannot be reached, it uses the commit that the name last resolved to.
func (m *Mirror) Archive(ctx context.Context, remote Remote, name string, archive io.Writer) error {
	if !IsBranchName(name) {
		return fmt.Errorf("%q is not a tag, a branch or a commit", name)
	}
	ref := fmt.Sprintf("refs/archived/%x", sha256.Sum256([]byte(name)))
	isCached := m.Has(ctx, ref)
	if !isCached || !IsObjectID(name) {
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
