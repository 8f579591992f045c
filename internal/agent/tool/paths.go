package tool

import (
	"encoding/json"
	"path/filepath"
	"slices"
)

// Absolute makes path absolute, relative to dir, and cleans it. It does not follow symlinks.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Within returns an absolute path relative to dir, and whether the path is inside dir.
func Within(dir, abs string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, abs)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Paths returns the paths that a file tool's call names, as written. A search that names none has ".". Invalid
// arguments are ignored here, because the tool itself refuses them.
func Paths(name string, arguments json.RawMessage) []string {
	switch name {
	case "view", "create", "edit":
		var args struct{ Path string }
		_ = json.Unmarshal(arguments, &args)
		if args.Path != "" {
			return []string{args.Path}
		}
	case ApplyPatch:
		var paths []string
		for _, change := range Changes(name, arguments) {
			paths = append(paths, change.Path)
		}
		return paths
	case "grep", "glob":
		var scope searchScope
		_ = json.Unmarshal(arguments, &scope)
		return scope.paths()
	}
	return nil
}

// searchScope is the arguments that grep and glob share.
type searchScope struct {
	Pattern string   `json:"pattern"`
	Paths   pathList `json:"paths"`
	// Models often write "path" for "paths". Ignoring that would search everything.
	Path pathList `json:"path"`
}

func (s searchScope) paths() []string {
	if paths := slices.Concat(s.Paths, s.Path); len(paths) > 0 {
		return paths
	}
	return []string{"."}
}

// pathList is a JSON array of paths, or a single one.
type pathList []string

func (p *pathList) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) != nil {
		return json.Unmarshal(data, (*[]string)(p))
	}
	if one != "" {
		*p = pathList{one}
	}
	return nil
}
