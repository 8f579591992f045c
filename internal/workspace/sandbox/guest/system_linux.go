package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// sudo keeps the caller's environment, because that names the firewall's proxy and its certificate. It does
// not keep HOME, or root's files there would be in the user's way.
const sudoers = "Defaults !env_reset, !secure_path, !use_pty, always_set_home, env_delete -= JAVA_TOOL_OPTIONS\n" +
	UserName + " ALL=(ALL:ALL) NOPASSWD: ALL\n"

// prepareSystem runs at each start, on files that earlier starts and the setup steps may have changed.
func prepareSystem(o Options) error {
	actAsRunner(o)
	return errors.Join(setEntry("/etc/passwd", fmt.Sprintf("%s:*:%d:%[2]d::%s:/bin/bash", UserName, UserID, o.Home)),
		setEntry("/etc/group", fmt.Sprintf("%s:x:%d:", UserName, UserID)),
		include("/etc/sudoers.d/handoff", sudoers, 0o440),
		include("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n", 0o644),
		include("/etc/gitconfig", o.GitConfig, 0o644))
}

// setEntry puts the ordinary user's line in /etc/passwd or /etc/group, in place of any with the same name or id.
func setEntry(file, entry string) error {
	return rewrite(file, 0o644, func(text string) string {
		lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
			fields := strings.Split(line, ":")
			return len(fields) < 3 || fields[0] == UserName || fields[2] == strconv.Itoa(UserID)
		})
		return strings.Join(append(lines, entry), "\n") + "\n"
	})
}

// include adds lines to the end of a file that lacks them.
func include(file, lines string, mode fs.FileMode) error {
	return rewrite(file, mode, func(text string) string {
		if strings.Contains(text, lines) {
			return text
		}
		return strings.TrimLeft(text+"\n", "\n") + lines
	})
}

// rewrite writes only if the text changes, so that an unchanged file is not copied into the overlay.
func rewrite(file string, mode fs.FileMode, change func(string) string) error {
	before, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	after := change(string(before))
	if after == string(before) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(after), mode)
}
