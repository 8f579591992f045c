package tool

import "encoding/json"

// Change is what a call asks to do to one file. Before and After are the text that it replaces and the replacement.
type Change struct {
	Path, Before, After string
	Creates             bool
}

// Changes returns a change for each path that a call of an editing tool names. Invalid arguments are ignored here,
// because the tool itself refuses them.
func Changes(name string, arguments json.RawMessage) (changes []Change) {
	if name != ApplyPatch {
		var args struct {
			Path string
			Text string `json:"file_text"`
			Old  string `json:"old_str"`
			New  string `json:"new_str"`
		}
		_ = json.Unmarshal(arguments, &args)
		if name == "create" {
			return []Change{{Path: args.Path, After: args.Text, Creates: true}}
		}
		return []Change{{Path: args.Path, Before: args.Old, After: args.New}}
	}
	files, _ := decodePatch(invocation{arguments: arguments})
	for _, f := range files {
		before, after := f.texts()
		changes = append(changes, Change{Path: f.path, Before: before, After: after, Creates: f.kind == addFile})
		if f.moveTo != "" {
			changes = append(changes, Change{Path: f.moveTo})
		}
	}
	return changes
}
