package lockfile

import (
	"errors"
	"fmt"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// readGoMod lists the required modules, each as its replacement if it has one.
func readGoMod(text string) (entries []Entry, _ error) {
	file, err := modfile.Parse("go.mod", []byte(text), nil)
	if problems, ok := errors.AsType[modfile.ErrorList](err); ok {
		return nil, fmt.Errorf("line %d is not valid", problems[0].Pos.Line)
	}
	if err != nil {
		return nil, err
	}
	replacements := map[module.Version]*modfile.Replace{}
	for _, replace := range file.Replace {
		replacements[replace.Old] = replace
	}
	for _, require := range file.Require {
		replace := replacements[require.Mod]
		if replace == nil {
			replace = replacements[module.Version{Path: require.Mod.Path}]
		}
		switch {
		case replace == nil:
			entries = append(entries, entryAt(require.Syntax.Start.Line, require.Mod.Path, require.Mod.Version))
		case replace.New.Version != "": // A folder has no version.
			entries = append(entries, entryAt(replace.Syntax.Start.Line, replace.New.Path, replace.New.Version))
		}
	}
	return entries, nil
}
