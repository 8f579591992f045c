package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/workspace/userns"
)

// Hold is a machine's holder. It answers on standard output until standard input closes.
func Hold() error {
	if err := prepareMounts(); err != nil {
		return err
	}
	requests := json.NewDecoder(os.Stdin)
	replies := json.NewEncoder(os.Stdout)
	for {
		var request holderRequest
		err := requests.Decode(&request)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		failure := ""
		if err := request.carryOut(); err != nil {
			failure = err.Error()
		}
		if err := replies.Encode(failure); err != nil {
			return err
		}
	}
}

func prepareMounts() error {
	if err := unix.Mount("tmpfs", holderDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return fmt.Errorf("mounting a tmpfs in a user namespace: %w", err)
	}
	// Where runc can make a cgroup it moves the container there, and so out of the one that limits the task.
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	err := unix.MountSetattr(unix.AT_FDCWD, "/sys/fs/cgroup", unix.AT_RECURSIVE, readOnly)
	if err != nil {
		return fmt.Errorf("making the cgroups read-only: %w", err)
	}
	return nil
}

func (r holderRequest) carryOut() error {
	if r.Unmount {
		return unix.Unmount(r.Target, unix.MNT_DETACH)
	}
	if err := give(r.Dir, r.Owner+userns.Shift); err != nil || len(r.Lower) == 0 {
		return err
	}
	if err := os.MkdirAll(r.Target, 0o755); err != nil {
		return err
	}
	// Mount options cannot quote special characters, so they name the directories by their descriptors.
	var paths []string
	for _, dir := range append([]string{r.Dir, r.WorkDir}, r.Lower...) {
		opened, err := os.Open(dir)
		if err != nil {
			return err
		}
		defer opened.Close()
		paths = append(paths, fmt.Sprint("/proc/self/fd/", opened.Fd()))
	}
	options := fmt.Sprintf("upperdir=%s,workdir=%s,lowerdir=%s,%s",
		paths[0], paths[1], strings.Join(paths[2:], ":"), overlayOptions)
	if err := unix.Mount("overlay", r.Target, "overlay", 0, options); err != nil {
		return fmt.Errorf("mounting an overlay: %w", err)
	}
	return nil
}
