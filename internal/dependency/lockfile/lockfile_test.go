package lockfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var samples = []struct {
	path, text string
	want       []string
}{
	{"go.mod", `module a
require (
	x.test/kept v1.2.0 // indirect
	x.test/forked v1.0.0
	x.test/local v0.0.0
)
replace x.test/forked => x.test/fork v1.0.1
replace x.test/local => ../local
`, []string{"3 x.test/kept 1.2.0", "7 x.test/fork 1.0.1"}},
	{"package.json", `{"version": "1.0.0", "scripts": {"a": "b"}, "dependencies": {
"exact": "1.2.3", "range": "1.2", "wild": "1.2.x",
"alias": "npm:@s/real@2.0.0", "own": "workspace:*", "cloned": "owner/repo"},
"devDependencies": {"tool": "^1.0.0"}}
`, []string{"2 exact 1.2.3", "2 range", "2 wild", "3 @s/real 2.0.0", "4 tool"}},
	{"pyproject.toml", `[project]
dependencies = ["Exact_One[x]==1.0",
  "range>=2", "own"]
[dependency-groups]
dev = ["tool==3", {include-group = "other"}]
[tool.uv.sources]
own = {workspace = true}
[tool.poetry.dependencies]
python = "^3.12"
"zope.event" = "4.0"
table = {version = "^2", extras = ["x"]}
near = {path = "../near"}
`, []string{"2 exact-one 1.0", "3 range", "5 tool 3", "10 zope-event 4.0", "11 table"}},
	{"Cargo.toml", `[dependencies]
range = "1.2.3"
alias = {package = "real", version = "=2.0.0"}
own = {path = "../own", version = "1"}
shared.workspace = true
[target.'cfg(unix)'.dev-dependencies.table]
version = "=3.0.0"
`, []string{"2 range", "3 real 2.0.0", "7 table 3.0.0"}},
	{"web/package-lock.json", `{"version": "9.0.0", "packages": {
"": {"name": "app", "version": "1.0.0"},
"libs/own": {"version": "1.0.0"},
"node_modules/own": {"link": true},
"node_modules/a/node_modules/@s/b": {
  "version": "2.0.0", "dependencies": {"version": "^1"}},
"node_modules/alias": {"name": "real", "version": "3.0.0"},
"node_modules/cloned": {"version": "1.0.0", "resolved": "git+ssh://git@x.test/a.git#1"}}}
`, []string{"6 @s/b 2.0.0", "7 real 3.0.0"}},
	{"npm-shrinkwrap.json", `{"dependencies": {
"a": {"version": "1.0.0", "requires": {"version": "1"}, "dependencies": {
  "alias": {"version": "npm:@s/real@2.0.0"}}},
"own": {"version": "file:../own"}}}
`, []string{"3 @s/real 2.0.0", "2 a 1.0.0"}},
	{"pnpm-lock.yaml", `lockfileVersion: '9.0'
packages:
  '@s/a@1.0.0': {}
  /b@2.0.0(@s/a@1.0.0): {}
  own@file:../own: {}
  github.com/a/b/123: {}
`, []string{"3 @s/a 1.0.0", "4 b 2.0.0"}},
	{"pnpm-lock.yaml", `lockfileVersion: 5.4
packages:
  /@s/a/1.0.0_b@2.0.0: {}
  /under_score/2.0.0: {}
  github.com/a/b/123: {}
  file:libs/own: {}
`, []string{"3 @s/a 1.0.0", "4 under_score 2.0.0"}},
	{"yarn.lock", `# yarn lockfile v1
"@s/a@^1.0.0", "@s/a@^1.1.0":
  version "1.2.0"
  dependencies:
    version "^3"
"alias@npm:real@^2":
  version "2.0.0"
"own@file:../own":
  version "1.0.0"
`, []string{"3 @s/a 1.2.0", "7 real 2.0.0"}},
	{"yarn.lock", `__metadata:
  version: 8
"a@npm:^1.0.0, a@npm:^1.1.0":
  version: 1.2.0
"own@workspace:.":
  version: 0.0.0-use.local
`, []string{"4 a 1.2.0"}},
	{"requirements/dev.txt", `# Tools
-r base.txt
Zope.Interface[test] == 5.0 ; python_version < "4"  # see https://x.test/a
hashed==1.0 \
    --hash=sha256:00
loose>=2
wild==1.*
bare
own @ git+https://x.test/own
./wheels/own.whl
`, []string{"3 zope-interface 5.0", "4 hashed 1.0", "6 loose", "7 wild", "8 bare"}},
	{"poetry.lock", `[[package]]
name = "A_b"
version = "1.0"
[package.dependencies]
version = "2"
[[package]]
name = "own"
version = "1.0"
[package.source]
type = "directory"
[metadata]
version = "2"
`, []string{"3 a-b 1.0"}},
	{"uv.lock", `version = 1
[[package]]
name = "own"
version = "0.1"
source = { editable = "." }
[[package]]
name = "a"
version = "1.0"
source = { registry = "https://x.test/simple" }
`, []string{"8 a 1.0"}},
	{"Pipfile.lock", `{"_meta": {"requires": {"version": "3"}},
"default": {"a": {"version": "==1.0"}},
"develop": {"b": {"version": "==2.0"}, "own": {"path": "."}}}
`, []string{"2 a 1.0", "3 b 2.0"}},
	{"Cargo.lock", `[[package]]
name = "own"
version = "0.1.0"
[[package]]
name = "a"
version = "1.0.0+build"
source = "registry+https://x.test/index"
`, []string{"6 a 1.0.0+build"}},
	{"Gemfile.lock", `PATH
  specs:
    own (0.1)

GEM
  specs:
    a (1.0-x86_64-linux)
      b (~> 2.0)
    a (1.0-java)
`, []string{"7 a 1.0"}},
	{"composer.lock", `{"packages": [{"name": "v/a",
"version": "v1.0.0", "authors": [{"name": "x"}]}],
"packages-dev": [{"name": "v/b", "version": "dev-main"}]}
`, []string{"2 v/a 1.0.0", "3 v/b"}},
	{"app/gradle.lockfile", "# Generated\ng:a:1.0=compileClasspath\nempty=\n", []string{"2 g:a 1.0"}},
	{"pom.xml", `<?xml version="1.0" encoding="ISO-8859-1"?>
<project><properties><loop>${loop}</loop>
<a.version>1.0</a.version></properties>
<dependencyManagement><dependencies>
<dependency><groupId>g</groupId><artifactId>a</artifactId><version>${a.version}</version></dependency>
</dependencies></dependencyManagement><dependencies>
<dependency><groupId>g</groupId><artifactId>a</artifactId></dependency>
<dependency><groupId>g</groupId><artifactId>inherited</artifactId></dependency>
<dependency><groupId>${project.groupId}</groupId><artifactId>own</artifactId></dependency>
<dependency><groupId>g</groupId><artifactId>b</artifactId><version>${loop}</version></dependency>
</dependencies></project>
`, []string{"3 g:a 1.0", "8 g:inherited", "2 g:b"}},
	{"packages.lock.json", `{"version": 1, "dependencies": {"net8.0": {
"A.B": {"type": "Direct", "resolved": "1.0.0"},
"own": {"type": "Project"}}}}
`, []string{"2 A.B 1.0.0"}},
}

func TestEachFormatListsItsRegistryPackagesHoweverItIsSaved(t *testing.T) {
	for _, sample := range samples {
		windows := strings.ReplaceAll(sample.text, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		require.NoError(t, err)
		oldMac := strings.ReplaceAll(sample.text, "\n", "\r")
		for _, text := range []string{sample.text, "\ufeff" + windows, utf16, oldMac} {
			entries, err := Read(sample.path, []byte(text))
			require.NoError(t, err, sample.path)
			var got []string
			for _, entry := range entries {
				got = append(got, fmt.Sprint(entry.Line, " ", entry.Package))
			}
			assert.Equal(t, sample.want, got, sample.path)
		}
	}
}

func TestABrokenFileIsAnErrorAndNotAnEmptyList(t *testing.T) {
	for _, sample := range samples {
		_, err := Read(sample.path, []byte("<<<<<<< HEAD\n"+sample.text))
		assert.Error(t, err, sample.path)
	}
	deep := strings.Repeat("[", 1<<20)
	for path, text := range map[string]string{
		"package-lock.json": `{"a":` + deep,
		"pnpm-lock.yaml":    "a: " + deep,
		"Cargo.lock":        "a = " + deep,
		"pom.xml":           strings.Repeat("<a>", 1<<16),
		"gradle.lockfile":   "g:a,other:1.0",
		"requirements.txt":  strings.Repeat("\n", MaxBytes+1),
	} {
		_, err := Read(path, []byte(text))
		assert.Error(t, err, path)
	}
}

func TestIs(t *testing.T) {
	for _, path := range []string{"a/b/go.mod", "requirements-dev.txt", "dev-requirements.txt", "Requirements.TXT"} {
		assert.True(t, Is(path), path)
	}
	for _, path := range []string{"go.sum", "Gemfile", "requirements/notes/a.txt", "requirements.md"} {
		assert.False(t, Is(path), path)
	}
}

func FuzzRead(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.path, sample.text)
	}
	f.Fuzz(func(t *testing.T, path, text string) {
		entries, _ := Read(path, []byte(text))
		for _, entry := range entries {
			assert.NotContains(t, entry.Name+entry.Version, ",")
			assert.Positive(t, entry.Line)
		}
	})
}
