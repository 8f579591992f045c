package tool

import (
	"encoding/json"
	"path/filepath"
	"slices"
)

// Absolute returns the clean path that one given from dir names. It follows no link.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Within returns the way from dir to an absolute path, and whether that stays inside dir.
func Within(dir, abs string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, abs)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Paths returns the paths that a file tool's call names, as written. A search that names none has ".".
// Arguments that do not fit are for the tool to refuse.
func Paths(name string, arguments json.RawMessage) []string {
	switch name {
	case "view", "create", "edit":
		var args struct{ Path string }
		_ = json.Unmarshal(arguments, &args)
		if args.Path != "" {
			return []string{args.Path}
		}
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
	// Path is a common slip for Paths. Ignoring it would search everything.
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
