package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// Bubblewrap's user is normally the worker's own, which must not be root: even without capabilities, root owns most of
// the host's files. So a root worker makes the user namespace itself. Bubblewrap sets the sandbox up as root, and the
// first process then becomes the ordinary user, who is nobody to the host.

// nobody is the id of a user and a group that own no files. Unlike a subordinate id, it needs no set-up.
const nobody = 65534

// usesNobody reports whether the worker is root and has that id to give. The root of a user namespace may have no id
// but its own, which is then the sandbox's too.
var usesNobody = sync.OnceValue(func() bool {
	return os.Geteuid() == 0 && mapsNobody("/proc/self/uid_map") && mapsNobody("/proc/self/gid_map")
})

func mapsNobody(idMap string) bool {
	ranges, _ := os.ReadFile(idMap) // Without user namespaces, bubblewrap does not start.
	for line := range strings.Lines(string(ranges)) {
		var first, outside, count int64
		_, _ = fmt.Sscan(line, &first, &outside, &count)
		if first <= nobody && nobody < first+count {
			return true
		}
	}
	return false
}

// userArgs returns the arguments that give bubblewrap its user and capabilities. They must follow --dev.
func userArgs() []string {
	if !usesNobody() {
		return []string{"--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"}
	}
	return []string{
		"--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP",
		"--cap-add", "CAP_DAC_READ_SEARCH", // To enter a working directory that only the user may.
		"--chmod", "1777", "/dev/shm",
	}
}

// newUserNamespace returns the attributes with which bubblewrap starts, unless it joins an overlay.
func newUserNamespace() *syscall.SysProcAttr {
	if !usesNobody() {
		return &syscall.SysProcAttr{}
	}
	return rootAndNobody()
}

// giving keeps a sandbox from starting on a tree while another start is still walking it.
var giving sync.Mutex

// giveToUser makes a new directory the ordinary user's, if the worker is root.
func giveToUser(dir string) error {
	if !usesNobody() {
		return nil
	}
	giving.Lock()
	defer giving.Unlock()
	return give(dir, nobody)
}

// give changes the owner only of a tree that is still root's, since no sandbox can have written to that.
func give(dir string, owner int) error {
	top, err := os.Lstat(dir)
	if err != nil || top.Sys().(*syscall.Stat_t).Uid != 0 {
		return err
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, owner, owner))
	})
}
