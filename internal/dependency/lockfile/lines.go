package lockfile

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	// requirement captures a name and what follows its extras.
	requirement = lazyregexp.New(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?\s*($|[=<>!~;\\#-].*)`)
	pinned      = lazyregexp.New(`^===?\s*([^\s,;)\\#]+)`)
	// notFromIndex matches an option, a comment, a path, an address or an archive.
	notFromIndex = lazyregexp.New(`^([-#.$]|[^\s;#]*/|[^;#]*@|\S+\.(whl|zip|tar\.gz)\b)`)
)

func readRequirements(text string) (entries []Entry, _ error) {
	continues := false
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		isContinuation := continues
		continues = strings.HasSuffix(line, `\`) && line[0] != '#'
		if isContinuation || line == "" || notFromIndex.MatchString(line) {
			continue
		}
		parts := requirement.FindStringSubmatch(line)
		if parts == nil {
			return nil, fmt.Errorf("line %d is not a requirement", i+1)
		}
		version := ""
		if pin := pinned.FindStringSubmatch(parts[2]); pin != nil {
			version = pin[1]
		}
		entries = append(entries, entryAt(i+1, parts[1], version))
	}
	return entries, nil
}

// gemSpec matches NAME (VERSION) and NAME (VERSION-PLATFORM). A gem's own dependencies are indented further.
var gemSpec = lazyregexp.New(`^ {4}(\S+) \(([^-)]+)[^)]*\)`)

func readGemfileLock(text string) (entries []Entry, _ error) {
	section := ""
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) != "" && line[0] != ' ' && line[0] != '#' {
			section = strings.TrimSpace(line)
		}
		if strings.HasPrefix(line, "<<<<<<<") {
			return nil, fmt.Errorf("line %d starts a merge conflict", i+1)
		}
		if spec := gemSpec.FindStringSubmatch(line); spec != nil && section == "GEM" {
			entries = append(entries, entryAt(i+1, spec[1], spec[2]))
		}
	}
	return entries, nil
}

// readGradleLock reads lines of the form GROUP:ARTIFACT:VERSION=CONFIGURATIONS.
func readGradleLock(text string) (entries []Entry, _ error) {
	for i, line := range strings.Split(text, "\n") {
		coordinates, _, _ := strings.Cut(strings.TrimSpace(line), "=")
		if coordinates == "" || coordinates == "empty" || coordinates[0] == '#' {
			continue
		}
		parts := strings.Split(coordinates, ":")
		if len(parts) != 3 {
			return nil, fmt.Errorf("line %d does not name a package", i+1)
		}
		entries = append(entries, entryAt(i+1, parts[0]+":"+parts[1], parts[2]))
	}
	return entries, nil
}
