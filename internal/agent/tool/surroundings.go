package tool

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Surroundings is a call that the agent's loop makes for the first message. It is not offered to the model.
const Surroundings = "surroundings"

const maxTopEntries = 60

// toolchains are the programs whose presence decides how a model builds and tests. Their versions are left out, since
// asking for them would take longer than the rest of a task's start. Docker is left out, since a sandbox can have its
// client but never its daemon.
var toolchains = strings.Fields(
	"bun bundle cargo clang cmake composer deno dotnet gcc go gradle java make mvn " +
		"node npm php pip pnpm poetry python python3 ruby swift uv yarn",
)

// surroundings tells the model what it would otherwise spend its first turn finding out.
func (l *Local) surroundings(call Call) string {
	lines := []string{"Date: " + l.now().Format("2006-01-02"), "Platform: " + platform()}
	if found := slices.DeleteFunc(slices.Clone(toolchains), l.lacksProgram); len(found) > 0 {
		lines = append(lines, "On the PATH: "+strings.Join(found, ", "))
	}
	if names := l.topEntries(call); len(names) > 0 {
		shown := fmt.Sprintf("%.60q", names[:min(len(names), maxTopEntries)])
		if len(names) > maxTopEntries {
			shown += fmt.Sprintf(" and %d more", len(names)-maxTopEntries)
		}
		lines = append(lines, "In the working directory: "+shown)
	}
	return strings.Join(lines, "\n")
}

func platform() string {
	name := runtime.GOOS + "/" + runtime.GOARCH
	release, _ := os.ReadFile("/etc/os-release") // Only Linux has it.
	if _, rest, ok := strings.Cut(string(release), "PRETTY_NAME="); ok {
		distribution, _, _ := strings.Cut(rest, "\n")
		name += ", " + firstBytes(strings.Trim(distribution, `"`), 80)
	}
	return name
}

func (l *Local) lacksProgram(name string) bool {
	return !slices.ContainsFunc(filepath.SplitList(l.getenv("PATH")), func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(Absolute(l.opts.Root, dir), name))
		return err == nil
	})
}

// topEntries lists the working directory, with its folders first.
func (l *Local) topEntries(call Call) []string {
	names := call.Listing
	if names == nil {
		names = ListTop(os.DirFS(l.opts.Root))
	}
	hidden := l.hide(call.Hidden)
	return slices.DeleteFunc(names, func(name string) bool { return hidden.covers(strings.TrimSuffix(name, "/")) })
}

// ListTop returns the names at the top of a tree, without .git. Folders come first, and end in a slash.
func ListTop(tree fs.FS) []string {
	var folders, files []string
	entries, _ := fs.ReadDir(tree, ".") // The model's own calls will meet and explain any error.
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == ".git":
		case entry.IsDir():
			folders = append(folders, name+"/")
		default:
			files = append(files, name)
		}
	}
	return append(folders, files...)
}

// getenv returns the value that commands get for a variable.
func (l *Local) getenv(name string) string { return valueIn(l.opts.Env, name) }

// valueIn returns a variable's value. As in a process, its last entry counts.
func valueIn(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
