package fault

import (
	"slices"
	"strings"
)

// fullDisk holds the messages with which the kernel, SQLite and git report a full disk. They are matched as text,
// because git's errors are available only as text.
var fullDisk = []string{
	"no space left on device",
	"disk quota exceeded",
	"database or disk is full",
	"out of diskspace",
}

// DiskFull reports whether err is a transient fault that was caused by a full disk.
func DiskFull(err error) bool {
	text := strings.ToLower(err.Error())
	return Of(err).Kind == Transient &&
		slices.ContainsFunc(fullDisk, func(words string) bool { return strings.Contains(text, words) })
}
