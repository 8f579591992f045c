package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
)

// Bubblewrap's user is normally the worker's own, which must not be root: even without capabilities, root owns most of
// the host's files. So a root worker maps the namespace's ids itself. Bubblewrap sets the sandbox up as root, and the
// first process then becomes the ordinary user, who is nobody to the host.

// nobody is the id of a user and a group that own no files. Unlike a subordinate id, it exists in any container.
const nobody = 65534

func workerIsRoot() bool { return os.Geteuid() == 0 }

// userArgs returns the arguments that give bubblewrap its user and capabilities. They must follow --dev.
func userArgs() []string {
	if !workerIsRoot() {
		return []string{"--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"}
	}
	return []string{
		"--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP",
		"--cap-add", "CAP_DAC_READ_SEARCH", // To enter a working directory that only the user may.
		"--chmod", "1777", "/dev/shm",
	}
}

// idMapper maps root and nobody into the user namespace that a root worker's bubblewrap makes, while bubblewrap waits.
// Go could start bubblewrap in such a namespace, but only by copying the whole worker, which takes 10 ms or more.
type idMapper struct {
	// args and files are for bubblewrap.
	args  []string
	files []*os.File
}

// firstExtraFile is the descriptor that a command gets for the first of its ExtraFiles.
const firstExtraFile = 3

// startIDMapper needs the number of the descriptor that the first of the files will be.
func startIDMapper(descriptor int) (idMapper, error) {
	info, theirInfo, err := os.Pipe()
	if err != nil {
		return idMapper{}, err
	}
	theirGate, gate, err := os.Pipe()
	if err != nil {
		return idMapper{}, errors.Join(err, info.Close(), theirInfo.Close())
	}
	go func() {
		defer gate.Close()
		defer info.Close()
		var sandbox struct {
			PID int `json:"child-pid"`
		}
		if json.NewDecoder(info).Decode(&sandbox) != nil {
			return // Bubblewrap has failed, and says why.
		}
		ids := fmt.Appendf(nil, "0 0 1\n%d %d 1\n", guest.UserID, nobody)
		for _, file := range []string{"uid_map", "gid_map"} {
			if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", sandbox.PID, file), ids, 0); err != nil {
				slog.Warn("a sandbox cannot start, because its user cannot be nobody", "error", err)
			}
		}
	}()
	return idMapper{
		args: []string{
			"--unshare-user", "--info-fd", strconv.Itoa(descriptor), "--userns-block-fd", strconv.Itoa(descriptor + 1),
		},
		files: []*os.File{theirInfo, theirGate},
	}, nil
}

// closeFiles closes this process's copies of the files that a command has inherited.
func closeFiles(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// giving keeps a sandbox from starting on a tree while another start is still walking it.
var giving sync.Mutex

// giveToUser makes a new directory the ordinary user's, if the worker is root.
func giveToUser(dir string) error {
	if !workerIsRoot() {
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
