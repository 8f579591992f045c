package images

import (
	"archive/tar"
	"cmp"
	"fmt"
	"strings"
	"syscall"

	"github.com/handoff/handoff/internal/fault"
)

const (
	// defaultImageBytes leaves room for a copy of a hosted runner, which takes 60 GB.
	defaultImageBytes = 80 << 30
	maxEntries        = 4_000_000
	maxDepth          = 128
	blockBytes        = 4 << 10
	// diskReserve is left free for the database and for running tasks. It is checked each diskCheckBytes.
	diskReserve, diskCheckBytes = 1 << 30, 32 << 20
)

// budget refuses an image that would fill the disk, before the file that would do it is written.
type budget struct {
	// dir is on the disk that is written to.
	dir string
	// most is defaultImageBytes if it is 0.
	most int64

	bytes, entries, checkedAt int64
}

func (b *budget) spend(h *tar.Header) error {
	most := cmp.Or(b.most, defaultImageBytes)
	size := min(h.Size, most) + blockBytes
	b.bytes += size
	b.entries++
	switch {
	case b.bytes > most:
		return unusable("it unpacks to more than %s", Size(most))
	case b.entries > maxEntries:
		return unusable("it has more than %d files", maxEntries)
	case strings.Count(h.Name, "/") > maxDepth:
		return unusable("it has a path more than %d directories deep", maxDepth)
	case b.bytes-b.checkedAt < diskCheckBytes:
		return nil
	}
	b.checkedAt = b.bytes
	var disk syscall.Statfs_t
	if err := syscall.Statfs(b.dir, &disk); err != nil {
		return err
	}
	if disk.Bavail*uint64(disk.Bsize) < uint64(size+diskReserve) {
		return fault.Permanent("Free some space on the worker, or choose a smaller image.",
			"it would leave less than %s of the worker's disk free", Size(diskReserve))
	}
	return nil
}

// Size writes a number of bytes for people.
func Size(bytes int64) string {
	if bytes >= 1e9 {
		return fmt.Sprintf("%.1f GB", float64(bytes)/1e9)
	}
	return fmt.Sprintf("%d MB", (bytes+1e6-1)/1e6)
}

// unusable reports a fault of the image itself.
func unusable(format string, args ...any) error {
	return fault.Permanent("Correct the image, or choose another.", format, args...)
}
