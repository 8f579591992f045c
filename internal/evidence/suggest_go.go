package evidence

import (
	"io/fs"
	"path"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/handoff/handoff/internal/task"
)

// goChecks suggests the tests and vet of a Go module, or of every module in a workspace.
func goChecks(files fs.FS) []Suggestion {
	source := "go.work"
	packages := workspacePackages(files)
	if packages == "" {
		source = "go.mod"
		packages = "./..."
	}
	if _, err := fs.Stat(files, source); err != nil {
		return nil
	}
	return []Suggestion{
		{task.Check{Name: "test", Run: "go test " + packages}, source},
		{task.Check{Name: "lint", Run: "go vet " + packages}, source},
	}
}

var plainPath = pattern(`^[\w./-]+$`)

// workspacePackages returns a pattern for each module in go.work, since ./... stops at a nested module.
func workspacePackages(files fs.FS) string {
	content, _ := readText(files, "go.work")
	work, err := modfile.ParseWork("go.work", []byte(content), nil)
	if err != nil {
		return ""
	}
	var patterns []string
	for _, module := range work.Use {
		// The path becomes part of a shell command.
		if dir := path.Clean(module.Path); fs.ValidPath(dir) && plainPath.MatchString(dir) {
			patterns = append(patterns, "./"+path.Join(dir, "..."))
		}
	}
	return strings.Join(patterns, " ")
}
