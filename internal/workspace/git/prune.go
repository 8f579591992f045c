package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// keptRefs holds a ref for each object that the last Prune was told to keep.
const keptRefs = "refs/kept/"

// Mirrors returns the mirrors of repositories that exist in a data directory.
func Mirrors(dataDir string) ([]*Mirror, error) {
	entries, err := os.ReadDir(filepath.Join(dataDir, "mirrors"))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	var mirrors []*Mirror
	for _, entry := range entries {
		if entry.IsDir() && strings.HasSuffix(entry.Name(), ".git") {
			mirrors = append(mirrors, &Mirror{dir: filepath.Join(dataDir, "mirrors", entry.Name())})
		}
	}
	return mirrors, err
}

// PrunedAt returns when Prune last finished, or else when the mirror was created.
func (u Upkeep) PrunedAt() time.Time {
	info, err := os.Stat(u.prunedMarker())
	if err != nil {
		info, err = os.Stat(filepath.Join(u.mirror.dir, "HEAD"))
	}
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (u Upkeep) prunedMarker() string { return filepath.Join(u.mirror.dir, "pruned") }

// Prune deletes the objects that were written before the cutoff, unless a branch, a tag, a newer object or one of keep
// needs them. keep may name objects that the mirror does not have.
//
// It changes no ref but its own, so it does not take the mirror's lock, and fetches go on meanwhile.
func (u Upkeep) Prune(ctx context.Context, keep []string, cutoff time.Time) error {
	if err := u.setKeptRefs(ctx, keep); err != nil {
		return fmt.Errorf("marking the objects to keep: %w", err)
	}
	expiry := cutoff.UTC().Format(time.RFC3339)
	if _, err := u.mirror.git(ctx, "repack", "-q", "-d", "-n", "--cruft", "--cruft-expiration="+expiry); err != nil {
		return errors.Join(err, u.mirror.locked(ctx, u.removePartialPacks))
	}
	if _, err := u.mirror.git(ctx, "prune", "--expire="+expiry); err != nil {
		return err
	}
	return os.WriteFile(u.prunedMarker(), []byte(expiry+"\n"), 0o644)
}

func (u Upkeep) setKeptRefs(ctx context.Context, keep []string) error {
	answers, err := u.mirror.batchCheck(ctx, strings.Join(keep, "\n"))
	if err != nil {
		return err
	}
	wanted := map[string]bool{}
	for answer := range strings.Lines(answers) {
		id, kind, _ := strings.Cut(strings.TrimSpace(answer), " ")
		if kind != "missing" {
			wanted[id] = true
		}
	}
	existing, err := u.mirror.git(ctx, "for-each-ref", "--format=%(objectname)", keptRefs)
	if err != nil {
		return err
	}
	var updates []byte
	for id := range strings.FieldsSeq(existing) {
		if !wanted[id] {
			updates = fmt.Appendf(updates, "delete %s%s\n", keptRefs, id)
		}
	}
	for id := range wanted {
		updates = fmt.Appendf(updates, "update %s%s %[2]s\n", keptRefs, id)
	}
	_, err = command{dir: u.mirror.dir, stdin: updates}.run(ctx, "update-ref", "--stdin")
	return err
}

// maxLooseKiB is the size of loose objects at which they are packed.
const maxLooseKiB = 8 << 10

// packLargeLooseObjects stores the versions of a large file as deltas. git gc goes by the number of loose objects, and
// ignores their size.
func (u Upkeep) packLargeLooseObjects(ctx context.Context) error {
	counts, err := u.mirror.git(ctx, "count-objects")
	if err != nil {
		return err
	}
	var objects, size int
	if _, err := fmt.Sscanf(counts, "%d objects, %d", &objects, &size); err != nil || size < maxLooseKiB {
		return err
	}
	if _, err := u.mirror.git(ctx, "maintenance", "run", "--quiet", "--task=loose-objects"); err != nil {
		return err
	}
	_, err = u.mirror.git(ctx, "prune-packed", "--quiet")
	return err
}
