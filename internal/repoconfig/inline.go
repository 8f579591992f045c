package repoconfig

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
)

// LoadSkills reads the skills at any depth in fsys, which is the folder dir as seen from the repository's top.
func LoadSkills(fsys fs.FS, dir string) ([]Skill, []Diagnostic) {
	c := &Config{}
	c.addSkills(&reader{fsys: fsys, prefix: dir + "/", diagnostics: &c.Diagnostics}, ".", map[string]bool{})
	return c.Skills, c.Diagnostics
}

// ParseHooks reads what a hook file has under "hooks". Its caller can fix it at once, so any problem is an error.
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

// ParseToolsBeside is [ParseTools] where a client has tools of its own. One called "search" is then no alias.
func ParseToolsBeside(names []string, isClients func(name string) bool) ToolFilter {
	filter, _ := ParseTools(slices.DeleteFunc(slices.Clone(names), isClients))
	for _, name := range names {
		if isClients(name) {
			filter.allowed.bare = append(filter.allowed.bare, name)
		}
	}
	return filter
}
