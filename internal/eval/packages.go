package eval

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// nameIn has, for each kind of manifest, the pattern whose first match is the name of the package that it publishes.
var nameIn = map[string]string{
	"go.mod":         `(?m)^\W*module\s+"?([^\s"]+?)(?:[/.]v\d+)?"?\s`,
	"package.json":   `"name"\s*:\s*"([^"]+)"`,
	"composer.json":  `"name"\s*:\s*"([^"]+)"`,
	"pyproject.toml": `(?ms)^\W*\[(?:project|tool\.poetry)\].*?^name\s*=\s*["']([^"']+)`,
	"Cargo.toml":     `(?ms)^\W*\[package\].*?^name\s*=\s*["']([^"']+)`,
	"setup.cfg":      `(?m)^name\s*[=:]\s*(\S+)`,
	"setup.py":       `\bname\s*=\s*["']([^"']+)`,
	"pubspec.yaml":   `(?m)^\W*name:\s*(\S+)`,
	"*.gemspec":      `\.name\s*=\s*["']([^"']+)`,
	"pom.xml":        `(?s)^(?:.*?</parent>)?.*?<artifactId>([^<]+)`,
}

// PackageNames returns the names, without owners or scopes, under which registries may have a repository's code. It
// reads the manifests in the top three levels.
func PackageNames(files fs.FS) (names []string) {
	for manifest, expression := range nameIn {
		pattern := regexp.MustCompile(expression)
		for _, depth := range []string{"", "*/", "*/*/"} {
			found, _ := fs.Glob(files, depth+manifest) // The patterns are valid.
			for _, file := range found {
				if strings.HasPrefix(file, "node_modules/") || strings.HasPrefix(file, "vendor/") {
					continue
				}
				content, _ := fs.ReadFile(files, file) // A git tree reports its own failures.
				if match := pattern.FindSubmatch(content); match != nil {
					names = append(names, path.Base(string(match[1])))
				}
			}
		}
	}
	return names
}
