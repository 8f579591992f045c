package lockfile

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// manifest is a file in which people name their direct dependencies.
type manifest struct {
	// format is zero for a manifest that Read does not know.
	format
	// locks are the names of the lock files that are made from it.
	locks []string
}

var (
	pythonLocks = []string{"uv.lock", "poetry.lock", "Pipfile.lock", "requirements.txt"}
	gradleLocks = []string{"gradle.lockfile"}
	nuGetLocks  = []string{"packages.lock.json"}
	gemLocks    = []string{"Gemfile.lock"}
)

// manifests has each kind by its name or its extension, in lower case.
var manifests = map[string]manifest{
	"package.json": {
		format{NPM, readPackageJSON},
		[]string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"},
	},
	"pyproject.toml":  {format{PyPI, readPyproject}, pythonLocks},
	"requirements.in": {format{PyPI, readRequirements}, pythonLocks},
	"cargo.toml":      {format{Crates, readCargoManifest}, []string{"Cargo.lock"}},

	"pipfile": {locks: pythonLocks}, "setup.py": {locks: pythonLocks}, "setup.cfg": {locks: pythonLocks},
	"gemfile": {locks: gemLocks}, ".gemspec": {locks: gemLocks},
	"composer.json": {locks: []string{"composer.lock"}},
	"build.gradle":  {locks: gradleLocks}, "build.gradle.kts": {locks: gradleLocks},
	"libs.versions.toml": {locks: gradleLocks},
	".csproj":            {locks: nuGetLocks}, ".fsproj": {locks: nuGetLocks}, ".vbproj": {locks: nuGetLocks},
	"directory.packages.props": {locks: nuGetLocks},

	// Read knows no lock file of these.
	"packages.config": {}, "environment.yml": {}, "environment.yaml": {}, "deno.json": {}, "deno.jsonc": {},
	"mix.exs": {}, "pubspec.yaml": {}, "package.swift": {}, "podfile": {}, "build.sbt": {},
	"conanfile.txt": {}, "conanfile.py": {}, "vcpkg.json": {},
}

func manifestOf(file string) (manifest, bool) {
	name := strings.ToLower(path.Base(file))
	if found, known := manifests[name]; known {
		return found, true
	}
	found, known := manifests[path.Ext(name)]
	return found, known
}

// IsManifest reports whether a path names a manifest, whether or not Read knows its format.
func IsManifest(file string) bool {
	_, known := manifestOf(file)
	return known
}

// LocksOf returns the paths at which a manifest's lock file can be: beside it, or in a folder above.
func LocksOf(file string) (paths []string) {
	found, _ := manifestOf(file)
	for folder := file; folder != path.Dir(folder); {
		folder = path.Dir(folder)
		for _, name := range found.locks {
			paths = append(paths, path.Join(folder, name))
		}
	}
	return paths
}

var (
	npmSections = []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"}
	// fullVersion has all three numbers. With fewer, npm and Cargo take a version for a range.
	fullVersion = lazyregexp.New(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
)

func readPackageJSON(text string) (entries []Entry, _ error) {
	err := eachJSONString(text, func(keys []string, value string, line int) {
		if len(keys) != 2 || !slices.Contains(npmSections, keys[0]) {
			return
		}
		name, versions := splitNPM(keys[1] + "@" + value)
		if isRegistryRange(versions) {
			entries = append(entries, entryAt(line, name, fullVersion.FindString(strings.TrimLeft(versions, "=v "))))
		}
	})
	return entries, err
}

var (
	// requirementList matches the keys of pyproject.toml that hold lists of requirements.
	requirementList = lazyregexp.New(`^(project\.dependencies|build-system\.requires|tool\.uv\.dev-dependencies|` +
		`(project\.optional-dependencies|dependency-groups|tool\.pdm\.dev-dependencies)\.[^.]+)$`)
	// These capture a dependency's name, and the field that a key sets.
	poetryKey = lazyregexp.New(`^tool\.poetry\.(?:dev-|group\.[^.]+\.)?dependencies\.(.+?)` +
		`(?:\.(version|path|git|url|extras|markers|python|platform|source|branch|rev|tag|subdirectory))?$`)
	uvSourceKey = lazyregexp.New(`^tool\.uv\.sources\.(.+)\.(path|git|url|workspace)$`)
	cargoKey    = lazyregexp.New(`^(?:workspace\.|target\..+\.)?(?:dev-|build-)?dependencies\.([^.]+)(?:\.(.+))?$`)
)

func readPyproject(text string) (entries []Entry, _ error) {
	values, err := tomlValues(text)
	for _, value := range values {
		if !requirementList.MatchString(value.key) {
			continue
		}
		required, problem := readRequirements(value.text)
		if problem != nil {
			return nil, errors.New("a dependency is not a requirement")
		}
		for _, entry := range required {
			entries = append(entries, entryAt(value.line, entry.Name, entry.Version))
		}
	}
	for _, d := range declaredBy(values, poetryKey) {
		if d.name != "python" && d.isFromRegistry() {
			entries = append(entries, entryAt(d.line, d.name, strings.TrimLeft(d.fields["version"], "= ")))
		}
	}
	for _, local := range declaredBy(values, uvSourceKey) {
		entries = slices.DeleteFunc(entries, func(e Entry) bool { return pythonName(e.Name) == pythonName(local.name) })
	}
	return entries, err
}

func readCargoManifest(text string) (entries []Entry, _ error) {
	values, err := tomlValues(text)
	for _, d := range declaredBy(values, cargoKey) {
		if !d.isFromRegistry() {
			continue
		}
		version := ""
		if exact, isExact := strings.CutPrefix(d.fields["version"], "="); isExact {
			version = fullVersion.FindString(strings.TrimSpace(exact))
		}
		entries = append(entries, entryAt(d.line, cmp.Or(d.fields["package"], d.name), version))
	}
	return entries, err
}

// declaration is a dependency that a TOML file gives as NAME = VERSION, or as a table of fields.
type declaration struct {
	name   string
	line   int
	fields map[string]string
}

func (d declaration) isFromRegistry() bool {
	return d.fields["path"]+d.fields["git"]+d.fields["url"]+d.fields["workspace"] == ""
}

// declaredBy gathers the values whose keys match a pattern, which captures a name and a field.
func declaredBy(values []tomlValue, key lazyregexp.Regexp) (declarations []declaration) {
	byTable := map[string]declaration{}
	for _, value := range values {
		parts := key.FindStringSubmatch(value.key)
		if parts == nil {
			continue
		}
		table := strings.TrimSuffix(value.key, "."+parts[2])
		if byTable[table].fields == nil {
			byTable[table] = declaration{name: parts[1], line: value.line, fields: map[string]string{}}
			declarations = append(declarations, byTable[table])
		}
		byTable[table].fields[cmp.Or(parts[2], "version")] = value.text
	}
	return declarations
}

// tomlValue is a string, or a workspace = true, under its whole dotted key. A list's items share the list's key.
type tomlValue struct {
	key, text string
	line      int
}

func tomlValues(text string) (values []tomlValue, _ error) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	lines := lineCounter{text: text}
	var add func(key string, node *unstable.Node)
	add = func(key string, node *unstable.Node) {
		switch {
		case node.Kind == unstable.KeyValue:
			keys := node.Key()
			keys.Next()
			lines.lineAt(int(keys.Node().Raw.Offset))
			add(strings.TrimPrefix(key+"."+dottedKey(node), "."), node.Value())
		case node.Kind == unstable.String:
			values = append(values, tomlValue{key, string(node.Data), lines.lineAt(int(node.Raw.Offset))})
		case node.Kind == unstable.Bool && string(node.Data) == "true" && strings.HasSuffix(key, ".workspace"):
			values = append(values, tomlValue{key, "true", lines.newlines + 1})
		case node.Kind == unstable.Array || node.Kind == unstable.InlineTable:
			for children := node.Children(); children.Next(); {
				add(key, children.Node())
			}
		}
	}
	table := ""
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			add(table, node)
		} else {
			table = dottedKey(node)
		}
	}
	if parser.Error() != nil {
		return nil, errors.New("it is not valid TOML")
	}
	return values, nil
}
