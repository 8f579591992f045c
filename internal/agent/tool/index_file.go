package tool

import (
	"bytes"
	"hash/maphash"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is the coarsest timestamp resolution of any file system. Within one tick, a file can change and keep its
// stamp.
const clockTick = 2 * time.Second

// indexed is a file as it was last read.
type indexed struct {
	stamp    stamp
	contents trigrams
}

// stamp identifies a version of a file. It is a hash of the name, inode, size and times, to save memory.
type stamp uint64

var stampSeed = maphash.MakeSeed()

func stampOf(name string, stat *unix.Stat_t) stamp {
	type identity struct {
		name, inode             uint64
		size, modified, changed int64
	}
	return stamp(maphash.Comparable(stampSeed,
		identity{maphash.String(stampSeed, name), stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}))
}

// readTrigrams reads a file's trigrams, and fills in stat. For a file that it cannot index it returns anyText, so that
// ripgrep searches it. It uses raw system calls, because os.File would make twice as many.
func readTrigrams(root int, name string, stat *unix.Stat_t, buffer *[]byte) trigrams {
	fd, err := unix.Openat(root, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return anyText
	}
	defer unix.Close(fd)
	if unix.Fstat(fd, stat) != nil {
		return anyText
	}
	wanted := int(stat.Size) + 1 // The extra byte detects a file that is longer than its reported size.
	if stat.Size > maxIndexedFileBytes {
		wanted = sniffBytes
	}
	*buffer = slices.Grow((*buffer)[:0], wanted)[:wanted]
	size, err := unix.Read(fd, *buffer)
	switch content := (*buffer)[:max(0, size)]; {
	case err != nil, isUTF16(content): // ripgrep decodes it.
	case isBinary(content): // ripgrep skips binary files, unless they are named on its command line.
		return noText
	case int64(size) == stat.Size:
		return trigramsOf(content)
	}
	return anyText
}

func isUTF16(start []byte) bool {
	return bytes.HasPrefix(start, []byte{0xFF, 0xFE}) || bytes.HasPrefix(start, []byte{0xFE, 0xFF})
}

func isBinary(start []byte) bool { return bytes.IndexByte(start[:min(len(start), sniffBytes)], 0) >= 0 }
