package sandbox

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
)

// The toolbox is a copy of the worker's programs that Handoff's tools and scripts need. Each runs on the worker's own
// loader and libraries, so it works in any image.
var toolboxPrograms = strings.Fields(`bash cat chmod cp cut dirname env find grep gzip head ln mkdir mktemp mv realpath
	rg rm sed sha256sum sort tar touch tr uniq xargs`)

// libraryLine matches a library's name and path in the output of a loader's --list.
var libraryLine = lazyregexp.New(`(?m)^\s*([^/\s]+) => (/\S+)`)

// ScriptPath returns the PATH for Handoff's own scripts. It finds GNU's programs even in an image that has BusyBox.
func (l *Launcher) ScriptPath(spec Spec) string { return guest.GNUDir + ":" + l.SearchPath(spec) }

// toolbox returns the mount of the toolbox, and makes the toolbox if it is not there yet.
func (l *Launcher) toolbox(spec Spec) (Mount, error) {
	l.toolboxMu.Lock()
	defer l.toolboxMu.Unlock()
	mount := Mount{Host: filepath.Join(cmp.Or(l.Dir, spec.Scratch), "toolbox"), Inside: guest.ToolboxDir}
	if _, err := os.Stat(mount.Host); err == nil {
		return mount, nil
	}
	if err := toolboxDir(mount.Host).fill(); err != nil {
		return mount, errors.Join(fmt.Errorf("copying programs for containers: %w", err), os.RemoveAll(mount.Host))
	}
	return mount, nil
}

// toolboxDir is the toolbox's directory on the host.
type toolboxDir string

func (d toolboxDir) fill() error {
	for _, dir := range []string{".", "bin", "lib", "libexec"} {
		dir = filepath.Join(string(d), dir)
		if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
			return err
		}
	}
	for _, name := range toolboxPrograms {
		if err := d.addProgram(name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return d.addWrapper("sudo", programPath+" "+guest.SudoCommand)
}

// addProgram passes over a program that the worker lacks, since the image may have it.
func (d toolboxDir) addProgram(name string) error {
	program, loader := findBinary(name)
	if program == "" {
		return nil
	}
	command := guest.ToolboxDir + "/libexec/" + name
	files := map[string]string{"libexec/" + name: program}
	if loader != "" {
		listing, err := exec.Command(loader, "--list", program).Output()
		if err != nil {
			return err
		}
		for _, library := range libraryLine.FindAllStringSubmatch(string(listing), -1) {
			files["lib/"+library[1]] = library[2]
		}
		files["lib/"+filepath.Base(loader)] = loader
		command = fmt.Sprintf("%s/lib/%s --library-path %[1]s/lib --argv0 %[3]s %s",
			guest.ToolboxDir, filepath.Base(loader), name, command)
	}
	for inside, onHost := range files {
		if err := d.copy(inside, onHost); err != nil {
			return err
		}
	}
	return d.addWrapper(name, command)
}

func (d toolboxDir) addWrapper(name, command string) error {
	return d.write("bin/"+name, []byte("#!/bin/sh\nexec "+command+" \"$@\"\n"))
}

func (d toolboxDir) copy(name, from string) error {
	if isProgram(filepath.Join(string(d), name)) {
		return nil
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return d.write(name, content)
}

// write sets the mode again, because the worker's umask may leave out a container's users.
func (d toolboxDir) write(name string, content []byte) error {
	file := filepath.Join(string(d), name)
	return errors.Join(os.WriteFile(file, content, 0o755), os.Chmod(file, 0o755))
}

// findBinary returns the path of a compiled program of the worker's, and its loader, which is "" if it is static.
func findBinary(name string) (program, loader string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH") + ":" + rootSearchPath) {
		program = filepath.Join(dir, name)
		if loader, err := loaderOf(program); err == nil && filepath.IsAbs(dir) {
			return program, loader
		}
	}
	return "", ""
}

func loaderOf(program string) (string, error) {
	binary, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer binary.Close()
	i := slices.IndexFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return "", nil
	}
	loader, err := io.ReadAll(binary.Progs[i].Open())
	return strings.TrimRight(string(loader), "\x00"), err
}
