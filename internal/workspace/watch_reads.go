package workspace

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/workspace/reads"
)

// WatchReads records which files commands use in a new workspace that has no prepared environment, until stop is
// called. If the machine cannot tell, stop returns the zero Set.
func (w *Workspace) WatchReads(ctx context.Context) (stop func() reads.Set, _ error) {
	// Git reads again each file that is as new as its index, so a step's git status would seem to use them all.
	const backdate = `git ls-files -z | TZ=UTC xargs -0r touch -c -h -t "$1"; git update-index -q --refresh; :`
	earlier := time.Now().UTC().Add(-time.Minute).Format("200601021504")
	if _, err := w.Clone.sh.script(ctx, backdate, earlier); err != nil {
		return nil, fmt.Errorf("backdating the checkout: %w", err)
	}
	stop, err := reads.Watch(w.work.Host)
	if err != nil {
		slog.Warn("the setup steps cannot be watched, so they will run again after any change", "error", err)
		return func() reads.Set { return reads.Set{} }, nil
	}
	return stop, nil
}
