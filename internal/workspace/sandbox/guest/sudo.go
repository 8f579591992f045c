package guest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// SudoCommand is the argument that makes this program the sudo of an image that has none. It must then call Sudo.
const SudoCommand = "sudo"

// sudoRequest is sudo's command line.
type sudoRequest struct {
	user, group            string
	shell, login, validate bool
	// words are any assignments to variables, and then the command.
	words []string
}

// Sudo replaces this process with a command that runs as another user. It has no privilege of its own: Init gives the
// ordinary user of an image without sudo the capabilities to change ids.
func Sudo(args []string) error {
	request, err := parseSudo(args)
	if err != nil || request.validate {
		return err
	}
	if err := request.become(); err != nil {
		return fmt.Errorf("sudo: %w", err)
	}
	command := request.words
	for len(command) > 0 && strings.Contains(command[0], "=") {
		name, value, _ := strings.Cut(command[0], "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
		command = command[1:]
	}
	switch {
	case len(command) == 0 && (request.shell || request.login):
		command = []string{"bash"}
	case len(command) == 0:
		return errors.New("sudo: name a command")
	case request.shell || request.login:
		command = append([]string{"bash", "-c", `"$@"`, "bash"}, command...)
	}
	program, err := exec.LookPath(command[0])
	if err != nil {
		return fmt.Errorf("sudo: %s: command not found", command[0])
	}
	return syscall.Exec(program, command, os.Environ())
}

func parseSudo(args []string) (r sudoRequest, _ error) {
	flags := pflag.NewFlagSet(SudoCommand, pflag.ContinueOnError)
	flags.SetInterspersed(false)
	flags.SetOutput(io.Discard)
	flags.StringVarP(&r.user, "user", "u", "root", "")
	flags.StringVarP(&r.group, "group", "g", "", "")
	flags.BoolVarP(&r.shell, "shell", "s", false, "")
	flags.BoolVarP(&r.login, "login", "i", false, "")
	flags.BoolVarP(&r.validate, "validate", "v", false, "")
	// These change nothing: there is no password, and the environment is always kept.
	flags.StringP("preserve-env", "E", "", "")
	flags.Lookup("preserve-env").NoOptDefVal = "all"
	for name, letter := range map[string]string{
		"set-home": "H", "non-interactive": "n", "stdin": "S", "askpass": "A", "reset-timestamp": "k",
	} {
		flags.BoolP(name, letter, false, "")
	}
	if err := flags.Parse(args); err != nil {
		return r, fmt.Errorf("sudo: %w. This image has no sudo of its own: install one for that option", err)
	}
	r.words = flags.Args()
	return r, nil
}

// become takes the ids and the variables of the request's user.
func (r sudoRequest) become() error {
	target, err := lookUp(r.user, user.Lookup, user.LookupId)
	if err != nil {
		return err
	}
	group := &user.Group{Gid: target.Gid}
	if r.group != "" {
		group, err = lookUp(r.group, user.LookupGroup, user.LookupGroupId)
		if err != nil {
			return err
		}
	}
	names, _ := target.GroupIds() // An image may have no file of groups.
	var groups []int
	for _, id := range names {
		groups = append(groups, number(id))
	}
	err = errors.Join(
		os.Setenv("SUDO_USER", os.Getenv("USER")), os.Setenv("SUDO_UID", strconv.Itoa(os.Getuid())),
		os.Setenv("SUDO_GID", strconv.Itoa(os.Getgid())), os.Setenv("HOME", cmp.Or(target.HomeDir, "/")),
		os.Setenv("USER", target.Username), os.Setenv("LOGNAME", target.Username),
		syscall.Setgroups(groups), syscall.Setgid(number(group.Gid)), syscall.Setuid(number(target.Uid)))
	if r.login {
		_ = os.Chdir(target.HomeDir) // A server's user may have no home.
	}
	return err
}

// lookUp finds a user or a group by its name, or by # and its id.
func lookUp[T any](name string, byName, byID func(string) (T, error)) (T, error) {
	if id, isID := strings.CutPrefix(name, "#"); isID {
		return byID(id)
	}
	return byName(name)
}

// number reads digits that os/user or the kernel has already checked.
func number(id string) int {
	n, _ := strconv.Atoi(id)
	return n
}
