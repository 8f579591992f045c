package repoconfig

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
)

// builtForUbuntu are the actions whose downloads run only on Ubuntu.
var builtForUbuntu = []string{"actions/setup-python", "ruby/setup-ruby", "erlef/setup-beam"}

func (s SetupStep) needsUbuntu() bool { return slices.ContainsFunc(builtForUbuntu, s.Uses.Is) }

func (s SetupStep) needsRoot() bool {
	return needsRoot.MatchString(withoutProse(s.Run)) || s.Uses.Is("shivammathur/setup-php")
}

// WhyItNeedsAnImage returns a sentence about the first step that the worker's own toolchains cannot run. It returns ""
// if there is no such step, or no plan.
func (s *Setup) WhyItNeedsAnImage() string {
	if s == nil {
		return ""
	}
	for _, step := range s.Steps {
		where := fmt.Sprintf("The step on line %d of %s", step.Line, s.File)
		if step.needsRoot() {
			return where + " needs root."
		}
		if step.needsUbuntu() {
			return where + " uses " + step.Uses.Repo + ", which needs Ubuntu."
		}
	}
	return ""
}

// DevcontainerImage returns the image that the repository's dev container names. It returns "" if there is no readable
// devcontainer.json, or if that builds its image.
func DevcontainerImage(fsys fs.FS) string {
	r := &reader{fsys: fsys, diagnostics: new([]Diagnostic)}
	inFolders, _ := fs.Glob(fsys, ".devcontainer/*/devcontainer.json")
	for _, file := range append([]string{".devcontainer/devcontainer.json", ".devcontainer.json"}, inFolders...) {
		text, p := r.text(file)
		if p != nil {
			continue
		}
		var container struct{ Image string }
		root, _, p := parseJSON(text)
		if p == nil && json.Unmarshal(root.Pack(), &container) == nil && container.Image != "" {
			return container.Image
		}
	}
	return ""
}
