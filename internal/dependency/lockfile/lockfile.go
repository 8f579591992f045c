// Package lockfile lists the packages that a lock file or a manifest takes from a registry. It leaves out those from a
// folder or a git repository, because a registry's package of the same name is another package.
package lockfile

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// MaxBytes is the size of the largest file that Read takes.
const MaxBytes = 10 << 20

// ErrTooLarge refuses a file of more than MaxBytes.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB", MaxBytes>>20)

// Ecosystem is a family of packages, named as OSV names it.
type Ecosystem string

// The ecosystems whose lock files can be read.
const (
	Go        Ecosystem = "Go"
	NPM       Ecosystem = "npm"
	PyPI      Ecosystem = "PyPI"
	Crates    Ecosystem = "crates.io"
	RubyGems  Ecosystem = "RubyGems"
	Packagist Ecosystem = "Packagist"
	Maven     Ecosystem = "Maven"
	NuGet     Ecosystem = "NuGet"
)

// Package is one version of a package. Version is empty if the file gives no exact one.
type Package struct {
	Ecosystem     Ecosystem
	Name, Version string
}

// Entry is a package in a lock file, with the line that gives its version.
type Entry struct {
	Package
	Line int
}

// reader parses one format. It leaves the entries' ecosystem empty.
type reader func(text string) ([]Entry, error)

type format struct {
	ecosystem Ecosystem
	read      reader
}

var formats = map[string]format{
	"go.mod":              {Go, readGoMod},
	"package-lock.json":   {NPM, readPackageLock},
	"npm-shrinkwrap.json": {NPM, readPackageLock},
	"pnpm-lock.yaml":      {NPM, readPnpmLock},
	"yarn.lock":           {NPM, readYarnLock},
	"requirements.txt":    {PyPI, readRequirements},
	"poetry.lock":         {PyPI, tomlReader(isFromPoetryIndex)},
	"uv.lock":             {PyPI, tomlReader(isFromUVIndex)},
	"pipfile.lock":        {PyPI, readPipfileLock},
	"cargo.lock":          {Crates, tomlReader(isFromCargoRegistry)},
	"gemfile.lock":        {RubyGems, readGemfileLock},
	"composer.lock":       {Packagist, readComposerLock},
	"gradle.lockfile":     {Maven, readGradleLock},
	"pom.xml":             {Maven, readPOM},
	"packages.lock.json":  {NuGet, readNuGetLock},
}

var requirementsFile = lazyregexp.New(`(^|/)(requirements/[^/]+|requirements[^/]*|[^/]+[-_.]requirements)\.txt$`)

func formatOf(file string) (format, bool) {
	file = strings.ToLower(file)
	if requirementsFile.MatchString(file) {
		file = "requirements.txt"
	}
	if found, known := manifestOf(file); known {
		return found.format, found.read != nil
	}
	found, known := formats[path.Base(file)]
	return found, known
}

// Is reports whether a path names a lock file or a manifest that Read knows.
func Is(file string) bool {
	_, known := formatOf(file)
	return known
}

// Names and versions go into queries and messages, so they may hold only what registries allow.
var (
	packageName  = lazyregexp.New(`^@?[\w.~/:+-]+$`)
	exactVersion = lazyregexp.New(`^\d[\w.!+-]*$`)
)

const maxEntryBytes = 400

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read lists each package of a lock file or a manifest once.
func Read(file string, content []byte) ([]Entry, error) {
	format, known := formatOf(file)
	if !known {
		return nil, fmt.Errorf("%s is not a lock file", file)
	}
	if len(content) > MaxBytes {
		return nil, ErrTooLarge
	}
	// In Windows PowerShell, `pip freeze >` writes UTF-16.
	content, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	listed, err := format.read(lineEndings.Replace(string(content)))
	if err != nil {
		return nil, err
	}
	var entries []Entry
	seen := map[Package]bool{}
	for _, entry := range listed {
		if len(entry.Name)+len(entry.Version) > maxEntryBytes || !packageName.MatchString(entry.Name) {
			return nil, fmt.Errorf("line %d does not name a package", entry.Line)
		}
		entry.Ecosystem = format.ecosystem
		if entry.Ecosystem == PyPI {
			entry.Name = pythonName(entry.Name)
		}
		entry.Version = strings.TrimPrefix(entry.Version, "v")
		if !exactVersion.MatchString(entry.Version) {
			entry.Version = ""
		}
		if !seen[entry.Package] {
			seen[entry.Package] = true
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// IsNamed reports whether name is a spelling of the package's name.
func (p Package) IsNamed(name string) bool {
	if p.Ecosystem == PyPI {
		name = pythonName(name)
	}
	return strings.EqualFold(p.Name, name)
}

func (p Package) String() string { return strings.TrimSpace(p.Name + " " + p.Version) }

var pythonSeparators = lazyregexp.New(`[-_.]+`)

// pythonName normalizes a name as PEP 503 does.
func pythonName(name string) string {
	return strings.ToLower(pythonSeparators.ReplaceAllString(name, "-"))
}

func entryAt(line int, name, version string) Entry {
	return Entry{Package{Name: name, Version: version}, line}
}

// lineCounter turns rising offsets in a text into line numbers.
type lineCounter struct {
	text             string
	offset, newlines int
}

func (c *lineCounter) lineAt(offset int) int {
	c.newlines += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.newlines + 1
}
