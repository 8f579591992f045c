package environment

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// dependencyFiles match lock files, package manifests, and files that pin a tool's version.
var dependencyFiles = strings.Fields(`
	*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json .terraform.lock.hcl npm-shrinkwrap.json
	package.json pnpm-workspace.yaml .npmrc .yarnrc* go.mod go.sum go.work go.work.sum *requirements*.txt
	constraints*.txt pyproject.toml setup.py setup.cfg pipfile environment.y*ml cargo.toml rust-toolchain* gemfile
	*.gemspec pom.xml *.gradle *.gradle.kts *.versions.toml gradle-wrapper.properties *.csproj *.fsproj
	directory.packages.props global.json dotnet-tools.json composer.json package.resolved pubspec.yaml mix.exs
	vcpkg.json conanfile.* .nvmrc .*-version .tool-versions *mise.toml .gitmodules`)

// decidesSetup reports whether a change to a file may change what the steps install.
func (s *Source) decidesSetup(file string) bool {
	if file == s.Plan.File {
		return false // Only the default branch's copy runs, and that is part of the recipe.
	}
	name := strings.ToLower(path.Base(file))
	return strings.HasPrefix(file, ".github/actions/") ||
		path.Base(path.Dir(file)) == "requirements" ||
		isNamedIn(s.PlanText, file) || len(s.Plan.Services) > 0 && shapesData(file) ||
		slices.ContainsFunc(dependencyFiles, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
}

// dataFiles matches the paths that frameworks give to migrations, schemas and seed data.
var dataFiles = regexp.MustCompile(
	`migrat|schema|seed|alembic|drizzle|evolutions|flyway|liquibase|prisma|(^|/)(db|database|sql)/|\.[cs]ql$`)

// shapesData reports whether a change to a file may change what the steps put in a database.
func shapesData(file string) bool { return dataFiles.MatchString(strings.ToLower(file)) }

// recipeFiles maps a file to the program that reads it by default. A step that runs make depends on Makefile.
var recipeFiles = map[string]string{
	"makefile":     "make",
	"gnumakefile":  "make",
	"justfile":     "just",
	"taskfile.yml": "task",
	"rakefile":     "rake",
}

func wordsOf(workflow string) []string {
	return strings.FieldsFunc(workflow,
		func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"';,()=&|<>{}`, r) })
}

// isNamedIn reports whether a workflow may run a file, or uses a local action that contains it. A matching base name
// is enough, because a step can reach the file from any directory.
func isNamedIn(workflow, file string) bool {
	words := wordsOf(workflow)
	name := path.Base(file)
	for i, word := range words {
		if path.Base(word) == name || word == recipeFiles[strings.ToLower(name)] ||
			i > 0 && words[i-1] == "uses:" && strings.HasPrefix(file, path.Clean(word)+"/") {
			return true
		}
	}
	return false
}

// TextOf returns a plan's workflow, followed by the local actions that it uses at any depth.
func TextOf(files fs.FS, plan *repoconfig.Setup) string {
	var text strings.Builder
	wanted := []string{plan.File}
	for i := 0; i < len(wanted); i++ {
		content, _ := fs.ReadFile(files, wanted[i]) // Only one of action.yml and action.yaml exists.
		text.Write(append(content, '\n'))
		words := wordsOf(string(content))
		for j, word := range words {
			action := path.Join(word, "action.yml")
			isLocalAction := j > 0 && words[j-1] == "uses:" && strings.HasPrefix(word, "./")
			if isLocalAction && !slices.Contains(wanted, action) {
				wanted = append(wanted, action, path.Join(word, "action.yaml"))
			}
		}
	}
	return text.String()
}
