package sandbox

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const hostCommandDir = "/handoff/engine"

var scriptExtensions = []string{".js", ".mjs", ".cjs", ".py", ".sh"}

// HostCommand is a command of the worker's, as a sandbox runs it.
type HostCommand struct {
	Args   []string
	Mounts []Mount
}

// ShowCommand finds a command's program on the worker, and returns the read-only mounts that let any sandbox run it:
// the program, the scripts among its arguments, their npm packages, and the Node.js that a script asks for.
func (l *Launcher) ShowCommand(command []string) (HostCommand, error) {
	var c HostCommand
	program, err := exec.LookPath(command[0])
	if err != nil {
		return c, err
	}
	if needsNode(program) {
		node, err := nodeFor(program)
		if err != nil {
			return c, fmt.Errorf("%s needs Node.js: %w", command[0], err)
		}
		c.addFile(node)
	}
	c.addFile(program)
	for _, argument := range command[1:] {
		isScript := slices.Contains(scriptExtensions, filepath.Ext(resolved(argument))) || isProgram(argument)
		if filepath.IsAbs(argument) && isScript {
			c.addFile(argument)
		} else {
			c.Args = append(c.Args, argument)
		}
	}
	for _, mount := range c.Mounts {
		overlaps := func(dir string) bool {
			return within(mount.Host, resolved(dir)) || within(resolved(dir), mount.Host)
		}
		if mount.Host == "" || slices.ContainsFunc(l.Hidden, overlaps) {
			return c, fmt.Errorf("no sandbox may see %q, so install the program elsewhere", mount.Host)
		}
	}
	return c, nil
}

// addFile shows a file, with what it loads, and appends its path in the sandbox to the arguments.
func (c *HostCommand) addFile(path string) {
	file := resolved(path)
	inside := fmt.Sprintf("%s/%d", hostCommandDir, len(c.Args))
	prefix := filepath.Dir(filepath.Dir(file))
	switch packages := packagesOf(file); {
	case packages != "":
		inside += "/" + filepath.Base(packages)
		c.Mounts = append(c.Mounts, Mount{Host: packages, Inside: inside})
		c.Args = append(c.Args, inside+strings.TrimPrefix(file, packages))
		return
	case len(matches(prefix, "lib/libnode.so*")) > 0 && !isSystem(prefix):
		c.Mounts = append(c.Mounts, Mount{Host: prefix + "/lib", Inside: inside + "/lib"})
	}
	inside += "/bin/" + filepath.Base(path)
	c.Mounts = append(c.Mounts, Mount{Host: file, Inside: inside})
	c.Args = append(c.Args, inside)
}

// packagesOf returns the folder that has a file's npm package and all that it depends on, or "" for any other file.
func packagesOf(file string) string {
	project, rest, isPackaged := strings.Cut(file, "/node_modules/")
	if !isPackaged {
		return ""
	}
	if len(matches(project, "package.json")) > 0 {
		return project + "/node_modules"
	}
	// A global package holds its own dependencies, and npm's configuration is beside it.
	name, rest, _ := strings.Cut(rest, "/")
	if strings.HasPrefix(name, "@") {
		scoped, _, _ := strings.Cut(rest, "/")
		name += "/" + scoped
	}
	return project + "/node_modules/" + name
}

func needsNode(program string) bool {
	file, err := os.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 100))
	line, _, _ := strings.Cut(string(start), "\n")
	return strings.HasPrefix(line, "#!") && strings.HasSuffix(strings.TrimSpace(line), "node")
}

// nodeFor prefers the Node.js that a script was installed beside to the one on the worker's PATH.
func nodeFor(script string) (string, error) {
	if beside := filepath.Join(filepath.Dir(script), "node"); isProgram(beside) {
		return beside, nil
	}
	return exec.LookPath("node")
}
