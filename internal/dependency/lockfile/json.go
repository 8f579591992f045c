package lockfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// jsonPackage is a JSON object that gives a version.
type jsonPackage struct {
	// path has the keys that lead to the object. An item of a list has an empty key.
	path []string
	// fields has the object's strings.
	fields map[string]string
	line   int
}

func (p jsonPackage) key() string { return p.path[len(p.path)-1] }

// jsonWalker visits the objects in which versionKey is a string. Unlike json.Unmarshal, it knows their lines.
type jsonWalker struct {
	decoder    *json.Decoder
	lines      lineCounter
	versionKey string
	visit      func(jsonPackage)
	// visitString, if set, is called with every string and the keys that lead to it.
	visitString func(keys []string, value string, line int)
}

func eachJSONPackage(text, versionKey string, visit func(jsonPackage)) error {
	return (&jsonWalker{versionKey: versionKey, visit: visit}).walk(text)
}

func eachJSONString(text string, visit func(keys []string, value string, line int)) error {
	return (&jsonWalker{visit: func(jsonPackage) {}, visitString: visit}).walk(text)
}

func (w *jsonWalker) walk(text string) error {
	// This reports syntax errors, and limits the depth to which the walker can recurse.
	if err := json.Unmarshal([]byte(text), &struct{}{}); err != nil {
		return errors.New("it is not a valid JSON object")
	}
	w.decoder = json.NewDecoder(strings.NewReader(text))
	w.lines = lineCounter{text: text}
	_, err := w.value(nil)
	return err
}

// value reads the next value, and returns its first token.
func (w *jsonWalker) value(path []string) (json.Token, error) {
	first, err := w.decoder.Token()
	if _, opens := first.(json.Delim); err != nil || !opens {
		return first, err
	}
	found := jsonPackage{path: path, fields: map[string]string{}}
	for w.decoder.More() {
		key := ""
		if first == json.Delim('{') {
			token, err := w.decoder.Token()
			if err != nil {
				return nil, err
			}
			key, _ = token.(string)
		}
		member, err := w.value(append(path, key))
		if err != nil {
			return nil, err
		}
		if text, isText := member.(string); isText {
			found.fields[key] = text
			if w.visitString != nil {
				w.visitString(append(path, key), text, w.lines.lineAt(int(w.decoder.InputOffset())))
			}
			if key == w.versionKey {
				found.line = w.lines.lineAt(int(w.decoder.InputOffset()))
			}
		}
	}
	if found.line > 0 && len(path) > 0 {
		w.visit(found)
	}
	_, err = w.decoder.Token()
	return first, err
}

func readPackageLock(text string) ([]Entry, error) {
	// Version 1 of the format has a tree, version 3 has a flat list, and version 2 has both.
	var flat, tree []Entry
	err := eachJSONPackage(text, "version", func(p jsonPackage) {
		version := p.fields["version"]
		resolved := p.fields["resolved"]
		if strings.HasPrefix(resolved, "git") || strings.HasPrefix(resolved, "file:") {
			return
		}
		const folder = "node_modules/"
		switch {
		case len(p.path) == 2 && p.path[0] == "packages" && strings.Contains(p.key(), folder):
			installedAs := p.key()[strings.LastIndex(p.key(), folder)+len(folder):]
			flat = append(flat, entryAt(p.line, cmp.Or(p.fields["name"], installedAs), version))
		case len(p.path)%2 == 0 && p.path[0] == "dependencies" && p.path[len(p.path)-2] == "dependencies":
			name, version := splitNPM(p.key() + "@" + version)
			if isRegistryRange(version) {
				tree = append(tree, entryAt(p.line, name, version))
			}
		}
	})
	return append(flat, tree...), err
}

func readPipfileLock(text string) (entries []Entry, _ error) {
	err := eachJSONPackage(text, "version", func(p jsonPackage) {
		if len(p.path) == 2 && p.path[0] != "_meta" && p.fields["git"]+p.fields["path"] == "" {
			entries = append(entries, entryAt(p.line, p.key(), strings.TrimLeft(p.fields["version"], "=")))
		}
	})
	return entries, err
}

func readComposerLock(text string) (entries []Entry, _ error) {
	err := eachJSONPackage(text, "version", func(p jsonPackage) {
		if len(p.path) == 2 && (p.path[0] == "packages" || p.path[0] == "packages-dev") {
			entries = append(entries, entryAt(p.line, p.fields["name"], p.fields["version"]))
		}
	})
	return entries, err
}

func readNuGetLock(text string) (entries []Entry, _ error) {
	err := eachJSONPackage(text, "resolved", func(p jsonPackage) {
		if len(p.path) == 3 && p.path[0] == "dependencies" {
			entries = append(entries, entryAt(p.line, p.key(), p.fields["resolved"]))
		}
	})
	return entries, err
}
