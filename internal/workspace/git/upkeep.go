package git

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Upkeep keeps a mirror small, and removes what failed commands left in it.
type Upkeep struct{ mirror *Mirror }

// Upkeep returns the mirror's upkeep.
func (m *Mirror) Upkeep() Upkeep { return Upkeep{m} }

var tidyings coalescer[string]

// Tidy packs the mirror's objects once there are many loose ones.
func (u Upkeep) Tidy(ctx context.Context) error {
	_, err := tidyings.do(ctx, u.mirror.dir, func() (string, error) {
		return "", u.mirror.locked(ctx, func() error {
			if err := u.packLargeLooseObjects(ctx); err != nil {
				return u.cleanUpAfter(err)
			}
			_, err := u.mirror.git(ctx, "gc", "--auto", "--quiet")
			return u.cleanUpAfter(err)
		})
	})
	return err
}

func (u Upkeep) removeStaleLocks() error {
	return filepath.WalkDir(u.mirror.dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == u.mirror.ObjectsDir():
			return fs.SkipDir
		case err == nil && strings.HasSuffix(entry.Name(), ".lock"):
			return os.Remove(path)
		}
		return err
	})
}
