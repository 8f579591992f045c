package setup

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/repoconfig"
)

// absentPrograms are common in steps, and neither in the runner image nor among runnerTools.
var absentPrograms = strings.Fields(`ansible aws az bazel bazelisk brew bun bundle cabal conda dart deno flutter gcloud
	ghc gradle helm julia just kind kotlinc kubectl kustomize minikube mise mix netlify packer pnpm podman poetry pulumi
	sbt sdkmanager swift terraform uv uvx vercel yq`)

// installedWith names what installs a program without mentioning it.
var installedWith = map[string]string{
	"bundle": "ruby", "cabal": "haskell", "conda": "mamba", "dart": "flutter", "ghc": "haskell", "mix": "beam",
	"pnpm": "corepack", "sdkmanager": "android", "uvx": "uv",
}

var (
	// installsAnything matches an action that installs the tools that a file in the repository lists.
	installsAnything = lazyregexp.New(`(?i)mise|asdf|devbox|nix|aqua|volta|pkgx|flox|toolchain`)
	// makesFiles matches a script that may bring files that it does not name.
	makesFiles   = lazyregexp.New(`\b(?:git|tar|unzip|cp|mv|make|cd|pushd)\s|\.sh\b`)
	commandBreak = lazyregexp.New(`\s*(?:&&|;|\n)\s*`)
	// pipInstall matches a command whose failure nothing catches.
	pipInstall         = lazyregexp.New(`^(?:python[\d.]*\s+-m\s+|uv\s+)?pip[\d.]*\s+install\s[^|#]*$`)
	requirementsOption = lazyregexp.New(`\s(?:-r|--requirement)[\s=]+["']?([\w.][\w./-]*\.(?:txt|in))\b`)
)

// checker finds the steps that will fail. It says nothing where an earlier step may have supplied what one needs.
type checker struct {
	file    string
	files   fs.FS
	hasRoot bool
	// earlier is the text of the steps so far, in lower case, and folders are the paths that they check out at.
	earlier string
	folders []string
	// mayHaveAnything means that an earlier step uses an action that could not be read.
	mayHaveAnything bool
	reported        map[string]bool
	found           []repoconfig.Diagnostic
}

// Check names the cause for each step that it can tell will fail, beyond those that the plan's diagnostics name. files
// is the repository. hasRoot means that the steps run in an image, and not on the worker's own toolchains.
func Check(plan *repoconfig.Setup, files fs.FS, hasRoot bool) []repoconfig.Diagnostic {
	if plan == nil {
		return nil
	}
	c := &checker{file: plan.File, files: files, hasRoot: hasRoot, reported: map[string]bool{}}
	if !hasRoot {
		c.found = plan.NeedsImage()
	}
	c.checkExpressions(1, "", slices.Collect(maps.Values(plan.Env)))
	c.checkSteps(plan.Steps, 0)
	return c.found
}

func (c *checker) warn(line int, fix, format string, args ...any) {
	c.found = append(c.found, repoconfig.Diagnostic{
		File: c.file, Line: line, Severity: repoconfig.Warning, Message: fmt.Sprintf(format, args...), Fix: fix,
	})
}

func (c *checker) checkSteps(steps []repoconfig.SetupStep, depth int) {
	for _, step := range steps {
		texts := slices.Concat([]string{step.Run, step.Shell, step.WorkingDirectory},
			slices.Sorted(maps.Values(step.With)), slices.Sorted(maps.Values(step.Env)))
		c.checkExpressions(step.Line, step.If, texts)
		if step.If == "" { // A condition often asks for another system, or whether a file exists.
			c.checkShell(step)
			c.checkFiles(step)
			c.checkPrograms(step)
			c.checkSystemCommands(step)
		}
		if strings.HasPrefix(step.Uses.Text, "./") {
			c.checkLocalAction(step, depth)
		}
		if step.Uses.Is("actions/checkout") && step.With["path"] != "" {
			c.folders = append(c.folders, path.Clean(step.With["path"]))
		}
		c.earlier += strings.ToLower(step.Uses.Text + "\n" + strings.Join(texts, "\n") + "\n")
	}
}

func (c *checker) checkExpressions(line int, condition string, texts []string) {
	scope := (&runner{}).scope(context.Background(), &frame{})
	if err := scope.Check(condition, texts); err != nil {
		c.warn(line, "Correct the expression.", "this cannot be evaluated: %v", err)
	}
}

func (c *checker) checkShell(step repoconfig.SetupStep) {
	_, isKnown := shells[strings.ToLower(strings.TrimSpace(step.Shell))]
	if step.Run != "" && step.Shell != "" && !isKnown && !strings.Contains(step.Shell, "{") {
		c.warn(step.Line, "Use "+knownShells+".", "the shell %.50q is not known on Linux", step.Shell)
	}
}

// checkFiles looks for the files that a step cannot do without.
func (c *checker) checkFiles(step repoconfig.SetupStep) {
	var needed []string
	for _, input := range slices.Sorted(maps.Keys(step.With)) {
		if strings.HasSuffix(input, "-version-file") || input == "global-json-file" {
			needed = append(needed, step.With[input])
		}
	}
	if step.Run != "" {
		needed = append(needed, step.WorkingDirectory)
		// Only the first command is sure to run, and in that folder.
		first := append(strings.Fields(step.Run), "", "")
		if strings.HasPrefix(first[0], "./") {
			needed = append(needed, path.Join(step.WorkingDirectory, strings.TrimRight(first[0], ";")))
		}
		for _, name := range requirementsOf(step.Run) {
			needed = append(needed, path.Join(step.WorkingDirectory, name))
		}
		if first[0] == "npm" && first[1] == "ci" && !strings.Contains(step.Run, "--prefix") &&
			step.WorkingDirectory == "" && c.lacks("npm-shrinkwrap.json") {
			needed = append(needed, "package-lock.json")
		}
	}
	if i := slices.IndexFunc(needed, c.lacks); i >= 0 {
		c.warn(step.Line, "Correct the path, or commit the file.",
			"this step needs %.200q, which the repository does not have", needed[i])
	}
}

// requirementsOf returns the files that a script's opening pip commands install from.
func requirementsOf(script string) (names []string) {
	for _, command := range commandBreak.Split(strings.TrimSpace(script), -1) {
		if !pipInstall.MatchString(command) {
			break // It may make the files, or change the folder.
		}
		for _, match := range requirementsOption.FindAllStringSubmatch(command, -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// lacks reports whether a path is surely missing.
func (c *checker) lacks(name string) bool {
	name = path.Clean(name)
	for _, folder := range c.folders {
		name = path.Clean(strings.TrimPrefix(name+"/", folder+"/"))
	}
	if !fs.ValidPath(name) || strings.ContainsAny(name, "$*~") || makesFiles.MatchString(c.earlier) ||
		strings.Contains(c.earlier, strings.ToLower(path.Base(name))) || strings.Contains(name, "node_modules") {
		return false
	}
	_, err := fs.Stat(c.files, name)
	return err != nil
}

func (c *checker) checkPrograms(step repoconfig.SetupStep) {
	if !c.hasRoot || c.mayHaveAnything || installsAnything.MatchString(c.earlier) {
		return // The worker's own toolchains are unknown here.
	}
	commands := step.Commands()
	for _, command := range slices.Compact(slices.Sorted(slices.Values(commands))) {
		if !slices.Contains(absentPrograms, command) || c.reported[command] {
			continue
		}
		// Any mention other than running it in this step may install it.
		before := c.earlier + strings.ToLower(step.Run)
		word := regexp.MustCompile(`\b` + command + `\b`)
		mentions := len(word.FindAllString(before, -1)) - len(word.FindAllString(strings.Join(commands, " "), -1))
		isInstalled := mentions > 0 || installedWith[command] != "" && strings.Contains(before, installedWith[command])
		if !isInstalled {
			c.reported[command] = true
			c.warn(step.Line, "Install it in an earlier step, or use an image that has it.",
				"this step runs %s, which the runner image lacks and no earlier step installs", command)
		}
	}
}

// checkSystemCommands is for images. Without one, NeedsImage warns of these steps.
func (c *checker) checkSystemCommands(step repoconfig.SetupStep) {
	if !c.hasRoot {
		return
	}
	if step.LacksSudo() {
		c.warn(step.Line, "Put sudo before the command.", "this step changes system packages without sudo")
	}
	if step.NeedsSystemd() {
		c.warn(step.Line, "List the server under services:, which also runs it for the agent and the checks.",
			"this step starts a server with systemctl, and the sandbox has no systemd")
	}
}

func (c *checker) checkLocalAction(step repoconfig.SetupStep, depth int) {
	dir := step.Uses.Dir
	file := path.Join(dir, "action.yml")
	text, err := fs.ReadFile(c.files, file)
	if err != nil {
		file = path.Join(dir, "action.yaml")
		text, err = fs.ReadFile(c.files, file)
	}
	if err != nil {
		c.mayHaveAnything = true
		if _, err := fs.Stat(c.files, path.Join(dir, "Dockerfile")); err == nil {
			c.warn(step.Line, repoconfig.InsteadOfDocker, "%.200q is a Docker action", step.Uses.Text)
		} else if c.lacks(path.Join(dir, "action.yml")) {
			c.warn(step.Line, "Correct the path, or commit the action.", "%.200q has no action.yml", step.Uses.Text)
		}
		return
	}
	if c.reported[file] || depth == maxActionDepth {
		return
	}
	c.reported[file] = true
	action, err := repoconfig.ParseAction(file, text)
	switch {
	case err != nil:
		c.warn(step.Line, "", "the action cannot be read: %s", strings.TrimSuffix(err.Error(), "."))
	case action.Using == "docker":
		c.warn(step.Line, repoconfig.InsteadOfDocker, "%.200q is a Docker action", step.Uses.Text)
	default:
		caller := c.file
		c.file = file
		c.found = append(c.found, repoconfig.LimitsOf(file, action.Steps, c.hasRoot)...)
		c.checkSteps(action.Steps, depth+1)
		c.file = caller
	}
}
