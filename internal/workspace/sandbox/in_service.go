package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// InService runs a command as a container engine would. The command has only its own Env and no standard input, and
// its standard error is part of its output. The sandbox must run as root.
type InService struct {
	// User is a name or an id, with an optional group after a colon. Empty means root.
	User string `json:"user,omitempty"`
	// Volumes are directories to create if they are missing.
	Volumes []string `json:"volumes,omitempty"`
	// StopSignal is sent to the process when anything is written to it.
	StopSignal syscall.Signal `json:"stop_signal,omitempty"`
}

func runInService(ctx context.Context, command Command, input <-chan []byte, output io.Writer) (Exit, error) {
	credential, home, err := lookUpUser(command.InService.User)
	if err != nil {
		return Exit{}, err
	}
	for _, dir := range append(command.InService.Volumes, command.Dir) {
		if err := makeDirFor(credential, dir); err != nil {
			return Exit{}, err
		}
	}
	printed, sink, err := os.Pipe()
	if err != nil {
		return Exit{}, err
	}
	defer printed.Close()
	// Servers open /dev/stdout again after they have switched to another user.
	_ = sink.Chmod(0o666)
	command.Env = append([]string{"HOME=" + home, "PATH=" + rootSearchPath}, command.Env...)
	cmd := exec.CommandContext(ctx, programOf(command), command.Args[1:]...)
	cmd.Args[0] = command.Args[0]
	cmd.Dir = command.Dir
	cmd.Env = command.Env
	cmd.Stdout = sink
	cmd.Stderr = sink
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: credential}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Start()
	sink.Close()
	if err != nil {
		return Exit{}, err
	}
	go func() {
		select {
		case <-input:
			_ = cmd.Process.Signal(command.InService.StopSignal)
		case <-ctx.Done():
		}
	}()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait()
		_ = printed.SetReadDeadline(time.Now().Add(time.Second)) // A child may still hold the pipe open.
	}()
	_, _ = io.Copy(output, printed)
	<-ended
	return Exit{Code: cmd.ProcessState.ExitCode()}, nil
}

// makeDirFor leaves a directory that exists as it is.
func makeDirFor(owner *syscall.Credential, dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	return errors.Join(os.MkdirAll(dir, 0o755), os.Chown(dir, int(owner.Uid), int(owner.Gid)))
}

// lookUpUser reads the image's own users and groups. An id need not be among them.
func lookUpUser(userAndGroup string) (_ *syscall.Credential, home string, _ error) {
	name, group, hasGroup := strings.Cut(userAndGroup, ":")
	name = cmp.Or(name, "0")
	account, err := user.Lookup(name)
	if err != nil {
		account, err = user.LookupId(name)
	}
	groups := []string{}
	if err != nil {
		account = &user.User{Uid: name, Gid: "0", HomeDir: "/"}
	} else if !hasGroup {
		groups, _ = account.GroupIds()
	}
	if hasGroup {
		account.Gid = group
		named, err := user.LookupGroup(group)
		if err == nil {
			account.Gid = named.Gid
		}
	}
	var ids []uint32
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return nil, "", fmt.Errorf("the image has no user or group %q with an id below 65536", text)
		}
		ids = append(ids, uint32(id))
	}
	return &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}, account.HomeDir, nil
}
