package userns

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/fault"
)

// firstIDOfRoot serves a root worker that has no range of its own. It is above what useradd and systemd give out.
const firstIDOfRoot = 1_900_000_000

// ranges has the first of the worker's subordinate user ids and group ids.
type ranges struct{ users, groups int64 }

var subordinateIDs = sync.OnceValues(func() (ranges, error) {
	owners := []string{strconv.Itoa(os.Geteuid())}
	if me, err := user.LookupId(owners[0]); err == nil {
		owners = append(owners, me.Username)
	}
	ids := ranges{firstID("/etc/subuid", owners), firstID("/etc/subgid", owners)}
	switch {
	case ids.users > 0 && ids.groups > 0:
		return ids, nil
	case os.Geteuid() == 0:
		return ranges{firstIDOfRoot, firstIDOfRoot}, nil
	}
	name := owners[len(owners)-1]
	return ids, fault.Permanent("Give it a range that no other user has, for example: "+
		"sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 "+name+".",
		"the user %s does not have %d subordinate ids in /etc/subuid and /etc/subgid", name, IDs)
})

// firstID returns the start of the first range that is large enough and belongs to one of the owners, or 0.
func firstID(file string, owners []string) int64 {
	text, _ := os.ReadFile(file) // A missing file has no ranges.
	for line := range strings.Lines(string(text)) {
		for _, owner := range owners {
			var first, count int64
			idRange, isOurs := strings.CutPrefix(line, owner+":")
			if _, err := fmt.Sscanf(idRange, "%d:%d", &first, &count); isOurs && err == nil && count >= IDs {
				return first
			}
		}
	}
	return 0
}

func (r ranges) mapInto(pid int) error {
	return errors.Join(writeMap(pid, "uid", os.Geteuid(), r.users), writeMap(pid, "gid", os.Getegid(), r.groups))
}

func writeMap(pid int, kind string, own int, first int64) error {
	mapping := fmt.Sprintf("0 %d 1\n%d %d %d\n", own, Shift, first, IDs)
	if os.Geteuid() == 0 {
		return os.WriteFile(fmt.Sprintf("/proc/%d/%s_map", pid, kind), []byte(mapping), 0)
	}
	args := append([]string{strconv.Itoa(pid)}, strings.Fields(mapping)...)
	if output, err := exec.Command("new"+kind+"map", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("new%smap: %w %s", kind, err, bytes.TrimSpace(output))
	}
	return nil
}

// AppArmorFix is the advice for systems that restrict user namespaces by program.
const AppArmorFix = "On Ubuntu 24.04 or later, install deploy/apparmor/handoff in /etc/apparmor.d, and reload AppArmor."

// unavailable explains why a namespace could not be made, with the most likely fix.
func unavailable(err error) error {
	fix := "Allow user namespaces. Under systemd or Docker, use Handoff's own unit or Compose file. " +
		AppArmorFix
	if errors.Is(err, exec.ErrNotFound) {
		fix = "Install newuidmap on the worker: sudo apt-get install uidmap."
	}
	return fault.Permanent(fix, "a user namespace with subordinate ids cannot be made: %v", err)
}
