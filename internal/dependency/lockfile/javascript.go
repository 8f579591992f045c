package lockfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// splitNPM splits NAME@RANGE. For an alias, which is ALIAS@npm:NAME@RANGE, it returns the real name.
func splitNPM(descriptor string) (name, versions string) {
	name, versions = cutAfterScope(descriptor, "@")
	versions, isNPM := strings.CutPrefix(versions, "npm:")
	if isNPM && strings.LastIndex(versions, "@") > 0 {
		return cutAfterScope(versions, "@")
	}
	return name, versions
}

// cutAfterScope cuts text at the first separator that follows any @SCOPE/.
func cutAfterScope(text, separator string) (before, after string) {
	start := 0
	if strings.HasPrefix(text, "@") {
		start = strings.Index(text, "/") + 1
	}
	before, after, _ = strings.Cut(text[start:], separator)
	return text[:start] + before, after
}

// isRegistryRange is false for the likes of workspace:*, file:../a, owner/repo and git addresses.
func isRegistryRange(versions string) bool { return !strings.ContainsAny(versions, ":/") }

// readYarnLock reads both Yarn 1's own format and the YAML of later versions, which has the same layout.
func readYarnLock(text string) (entries []Entry, _ error) {
	name := ""
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimRight(line, " \t")
		switch {
		case line == "" || line[0] == '#':
		case line[0] != ' ':
			descriptors, isHeader := strings.CutSuffix(line, ":")
			if !isHeader {
				return nil, fmt.Errorf("line %d does not name a package", i+1)
			}
			first, _, _ := strings.Cut(descriptors, ",")
			var versions string
			name, versions = splitNPM(strings.Trim(first, `"`))
			if name == "__metadata" || !isRegistryRange(versions) {
				name = ""
			}
		case name != "" && !strings.HasPrefix(line, "   "):
			key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			if strings.Trim(key, `":`) == "version" {
				entries = append(entries, entryAt(i+1, name, strings.Trim(value, `" `)))
			}
		}
	}
	return entries, nil
}

func readPnpmLock(text string) (entries []Entry, _ error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document struct {
			Version  string    `yaml:"lockfileVersion"`
			Packages yaml.Node `yaml:"packages"`
		}
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, errors.New("it is not a valid YAML mapping")
		}
		for i := 0; i < len(document.Packages.Content); i += 2 {
			key := document.Packages.Content[i]
			name, version := splitPnpmKey(key.Value, document.Version)
			if version != "" && isRegistryRange(version) && !strings.Contains(name, ":") {
				entries = append(entries, entryAt(key.Line, name, version))
			}
		}
	}
}

// splitPnpmKey reads /NAME/VERSION_PEERS in version 5 of the format, and NAME@VERSION(PEERS) in later ones.
func splitPnpmKey(key, formatVersion string) (name, version string) {
	key = strings.TrimPrefix(key, "/")
	if strings.HasPrefix(formatVersion, "5") {
		name, version = cutAfterScope(key, "/")
		version, _, _ = strings.Cut(version, "_")
		return name, version
	}
	key, _, _ = strings.Cut(key, "(")
	return splitNPM(key)
}
