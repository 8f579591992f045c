package repoconfig

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
)

// LoadSkills reads the skills at any depth in fsys. dir is the path of fsys in the repository, and prefixes the skills'
// paths.
func LoadSkills(fsys fs.FS, dir string) ([]Skill, []Diagnostic) {
	c := &Config{}
	c.addSkills(&reader{fsys: fsys, prefix: dir + "/", diagnostics: &c.Diagnostics}, ".", map[string]bool{})
	return c.Skills, c.Diagnostics
}

// ParseHooks parses the value that a hook file has under "hooks". Even a warning is returned as an error, because the
// caller supplied the value directly and can correct it.
func ParseHooks(events json.RawMessage, origin string) ([]Hook, error) {
	c := &Config{}
	f := hookFile{report: &report{file: origin, diagnostics: &c.Diagnostics}, config: c}
	if p := f.parse(`{"hooks":` + string(events) + `}`); p != nil {
		f.fault(*p)
	}
	if len(c.Diagnostics) > 0 {
		return nil, errors.New(origin + ": " + c.Diagnostics[0].Message + ". " + c.Diagnostics[0].Fix)
	}
	return f.hooks, nil
}

// ParseToolsWithClientTools is like [ParseTools], for a client that has tools of its own. A name for which isClients is
// true selects the client's tool, even if it is also an alias such as "search".
func ParseToolsWithClientTools(names []string, isClients func(name string) bool) ToolFilter {
	filter, _ := ParseTools(slices.DeleteFunc(slices.Clone(names), isClients))
	for _, name := range names {
		if isClients(name) {
			filter.allowed.bare = append(filter.allowed.bare, name)
		}
	}
	return filter
}
