package fault

import (
	"slices"
	"strings"
)

// fullDisk is how the kernel, SQLite and git put it. Git's errors reach us only as text.
var fullDisk = []string{
	"no space left on device",
	"disk quota exceeded",
	"database or disk is full",
	"out of diskspace",
}

// DiskFull reports whether err is a passing fault that comes from a lack of room.
func DiskFull(err error) bool {
	text := strings.ToLower(err.Error())
	return Of(err).Kind == Transient &&
		slices.ContainsFunc(fullDisk, func(words string) bool { return strings.Contains(text, words) })
}
