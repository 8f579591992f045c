package repoconfig

import (
	"io/fs"
	"path"
	"slices"
)

// CheckAgainst reports what only a list of all the repository's files can show: an applyTo that matches none of them,
// and an AGENTS.md in a subfolder that cannot be read. Load does not check this, so that it need not list them.
func (c *Config) CheckAgainst(fsys fs.FS, files []string) []Diagnostic {
	var found []Diagnostic
	r := &reader{fsys: fsys, diagnostics: &found}
	for _, in := range c.Scoped {
		if !slices.ContainsFunc(files, in.appliesTo) {
			r.report(in.File).warn(in.applyToLine, "applyTo matches no file in the repository: "+quoted(in.ApplyTo...),
				`A glob starts at the root and is case-sensitive. For every folder, write "**/" before it.`)
		}
	}
	for _, file := range files {
		if path.Base(file) == "AGENTS.md" && path.Dir(file) != "." {
			r.withIncludes(file, c.Instructions)
		}
	}
	// Load has already read the files of the working directory and the folders above it.
	return slices.DeleteFunc(found, func(d Diagnostic) bool { return slices.Contains(c.Diagnostics, d) })
}

// ListFiles returns the files of a work tree for CheckAgainst, without git's own and installed packages.
func ListFiles(fsys fs.FS) (files []string) {
	_ = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir():
			files = append(files, name)
		}
		return nil
	})
	return files
}
