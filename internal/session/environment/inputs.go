package environment

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/reads"
)

// dependencyFiles match lock files, package manifests, and files that pin a tool's version.
var dependencyFiles = strings.Fields(`
	*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json .terraform.lock.hcl npm-shrinkwrap.json
	package.json pnpm-workspace.yaml .npmrc .yarnrc* go.mod go.sum go.work go.work.sum *requirements*.txt
	constraints*.txt pyproject.toml setup.py setup.cfg pipfile environment.y*ml cargo.toml rust-toolchain* gemfile
	*.gemspec pom.xml *.gradle *.gradle.kts *.versions.toml gradle-wrapper.properties *.csproj *.fsproj
	directory.packages.props global.json dotnet-tools.json composer.json package.resolved pubspec.yaml mix.exs
	vcpkg.json conanfile.* .nvmrc .*-version .tool-versions *mise.toml .gitmodules`)

// optionalFiles match other files that build tools use if they exist.
var optionalFiles = strings.Fields(`
	.*rc .*rc.* .env .env.* .npmignore *.config.* tsconfig*.json config.toml uv.toml pip.conf build.rs manifest.in
	binding.gyp gradle.properties directory.build.* gnumakefile *.mk *.patch`)

func isManifest(file string) bool {
	return path.Base(path.Dir(file)) == "requirements" || matchesAny(dependencyFiles, file)
}

func matchesAny(patterns []string, file string) bool {
	name := strings.ToLower(path.Base(file))
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

// changedInputs lists the files that differ between two commits or trees, and that may change what the setup steps
// make. It judges by what the steps used when they prepared kept.
func (s *Source) changedInputs(ctx context.Context, kept details, from, to string) ([]string, error) {
	if !s.runsSteps() || from == to || from == kept.Prepared.Commit && to == kept.Prepared.Tree {
		return nil, nil
	}
	mirror := s.Branch.Mirror
	changed, err := mirror.ChangedPaths(ctx, from, to)
	if err != nil {
		return nil, err
	}
	before, after := mirror.Tree(ctx, from), mirror.Tree(ctx, to)
	steps := inputs{plan: s.Plan, planText: s.PlanText, reads: kept.Reads, before: before, after: after}
	changed = slices.DeleteFunc(changed, func(file string) bool { return !steps.include(file) })
	return changed, errors.Join(before.Err(), after.Err())
}

// inputs decides which of the changes between two trees matter to the setup steps.
type inputs struct {
	plan          *repoconfig.Setup
	planText      string
	reads         reads.Set
	before, after fs.FS
}

func (in inputs) include(file string) bool {
	switch {
	case file == in.plan.File:
		return false // Only the default branch's copy runs, and that is part of the recipe.
	case !in.reads.IsComplete || in.reads.HasFile(file):
		return true
	case !exists(in.before, file):
		return in.mayLookFor(file) || in.mayFind(file)
	case !exists(in.after, file):
		return in.mayLookFor(file) || in.reads.HasListed(path.Dir(file))
	}
	return false
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return !errors.Is(err, fs.ErrNotExist)
}

// mayLookFor reports whether the steps may ask if a file exists, which cannot be observed.
func (in inputs) mayLookFor(file string) bool {
	return isManifest(file) || matchesAny(optionalFiles, file) || strings.Contains(in.planText, path.Base(file)) ||
		len(in.plan.Services) > 0 && shapesData(file)
}

// mayFind reports whether the steps may use a new file that they come across in a directory. Many programs list
// directories only to search them, so the steps do not if they passed over all files of its kind there.
func (in inputs) mayFind(file string) bool {
	dir := path.Dir(file)
	if !exists(in.before, dir) {
		for dir != "." && !exists(in.before, dir) {
			dir = path.Dir(dir)
		}
		return in.reads.HasListed(dir)
	}
	if !in.reads.HasListed(dir) {
		return false
	}
	if in.listsByName(dir, file) {
		return true
	}
	siblings, _ := fs.ReadDir(in.before, dir) // The tree reports its own failures.
	passedOver := false
	for _, sibling := range siblings {
		if sibling.IsDir() || kindOf(sibling.Name()) != kindOf(file) {
			continue
		}
		if in.reads.HasFile(path.Join(dir, sibling.Name())) {
			return true
		}
		passedOver = true
	}
	return !passedOver
}

// listsByName reports whether the workflow, or a script that it names, points at a file's directory or has a pattern
// that matches the file. Such a step may use the files' names alone, as "ls plugins > index" does.
func (in inputs) listsByName(dir, file string) bool {
	words := wordsOf(in.planText)
	for _, used := range in.reads.Files {
		if !isManifest(used) && (isScript(used) || strings.Contains(in.planText, used)) {
			script, _ := fs.ReadFile(in.before, used) // A submodule cannot be read.
			words = append(words, wordsOf(string(script))...)
		}
	}
	return slices.ContainsFunc(words, func(word string) bool {
		word = path.Clean(word)
		matches, _ := path.Match(word, file)
		namesFolder := word != "." && strings.HasPrefix(dir+"/", word+"/")
		return matches || namesFolder || word == "find" || word == "ls" && dir == "."
	})
}

func isScript(file string) bool {
	return slices.Contains([]string{".sh", ".bash", ".mk"}, path.Ext(file)) || path.Base(file) == "Makefile"
}

// kindOf is a file's extension, except for the files from which an editable install reads a package's metadata.
func kindOf(file string) string {
	name := path.Base(file)
	if slices.Contains([]string{"setup.py", "__init__.py", "__about__.py", "_version.py"}, name) {
		return name
	}
	return path.Ext(name)
}

// gitExport matches commands that take the repository's files from git's objects, and so open none in the work tree.
var gitExport = lazyregexp.New(`git\+file:|\bgit +(-[cC] +\S+ +)*(archive|worktree|checkout-index|cat-file|` +
	`show +\S*:|clone +(-\S+ +(\d+ +)?)*"?(\.|file:|\$\{?(GITHUB_WORKSPACE|PWD)|\$\{\{ *github.workspace))`)

// readsThroughGit reports whether the workflow, or a script that it used, has such a command.
func readsThroughGit(planText string, files fs.FS, used reads.Set) bool {
	return gitExport.MatchString(planText) || slices.ContainsFunc(used.Files, func(file string) bool {
		if !slices.Contains([]string{"", ".sh", ".bash", ".mk"}, path.Ext(file)) {
			return false
		}
		script, _ := fs.ReadFile(files, file) // A submodule cannot be read.
		return gitExport.Match(script)
	})
}

// dataFiles matches the paths that frameworks give to migrations, schemas and seed data.
var dataFiles = lazyregexp.New(
	`migrat|schema|seed|alembic|drizzle|evolutions|flyway|liquibase|prisma|(^|/)(db|database|sql)/|\.[cs]ql$`)

// shapesData reports whether a change to a file may change what the steps put in a database.
func shapesData(file string) bool { return dataFiles.MatchString(strings.ToLower(file)) }

func wordsOf(workflow string) []string {
	return strings.FieldsFunc(workflow,
		func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"';,()=&|<>{}`, r) })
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
