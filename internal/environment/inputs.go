package environment

import (
	"path"
	"slices"
	"strings"
)

// dependencyFiles are lock files, the manifests that stand in where there is none, and files that pin a tool's version.
var dependencyFiles = strings.Fields(`*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json .terraform.lock.hcl npm-shrinkwrap.json
	package.json pnpm-workspace.yaml .npmrc .yarnrc* go.mod go.sum go.work go.work.sum *requirements*.txt constraints*.txt pyproject.toml
	setup.py setup.cfg pipfile environment.y*ml cargo.toml rust-toolchain* gemfile *.gemspec pom.xml *.gradle *.gradle.kts *.versions.toml
	gradle-wrapper.properties *.csproj *.fsproj directory.packages.props global.json dotnet-tools.json composer.json package.resolved
	pubspec.yaml mix.exs vcpkg.json conanfile.* .nvmrc .*-version .tool-versions *mise.toml .gitmodules`)

// decidesSetup reports whether a change to a file may change what the steps install.
func (s *Source) decidesSetup(file string) bool {
	name := strings.ToLower(path.Base(file))
	return file == s.Plan.File || strings.HasPrefix(file, ".github/actions/") || path.Base(path.Dir(file)) == "requirements" ||
		isNamedIn(s.PlanText, file) ||
		slices.ContainsFunc(dependencyFiles, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
}

// isNamedIn reports whether a workflow names a file, such as a script that it runs, or uses an action that holds it.
func isNamedIn(workflow, file string) bool {
	words := strings.FieldsFunc(workflow, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"';,()=`, r) })
	for i, word := range words {
		if word = path.Clean(word); word == file || i > 0 && words[i-1] == "uses:" && strings.HasPrefix(file, word+"/") {
			return true
		}
	}
	return false
}
