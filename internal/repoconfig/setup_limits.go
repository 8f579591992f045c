package repoconfig

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// Advice for steps that the sandbox cannot run. Both the plan's diagnostics and the steps' output show it.
const (
	UseAnImage        = "An admin can give the repository an image, on its Environment tab."
	InsteadOfRoot     = UseAnImage + " Or install below $HOME, and add the folder to $GITHUB_PATH."
	InsteadOfDocker   = "Use a run step, a JavaScript or composite action, or services: for a server."
	InsteadOfCheckout = "Clone it with git in a run step, into a folder below $HOME."
)

// commandStart matches what can come before a command's name in a shell script.
const commandStart = `(?m)(?:^|[;&|(]|\b(?:then|do|else|if)\s)\s*(?:\w+=\S*\s+)*`

const changesPackages = `(?:apt|apt-get|dnf|yum|apk)\s+(?:-\S+\s+)*(?:install|update|upgrade|add)\b`

var (
	needsRoot = lazyregexp.New(
		commandStart + `(?:sudo\s|` + changesPackages + `)|playwright\S*\s+install(?:-deps|\s.*--with-deps)`,
	)
	lacksSudo = lazyregexp.New(commandStart + changesPackages)
	// mayBeRoot matches a script that gives commands to root's shell, or asks who runs it.
	mayBeRoot    = lazyregexp.New(`\bsudo\s+(?:-\S+\s+)*(?:(?:ba)?sh|su|-[is])\b|\bid -u|\bE?UID\b`)
	needsSystemd = lazyregexp.New(
		commandStart + `(?:sudo\s+)?systemctl\s+(?:-\S+\s+)*(?:start|restart|enable\s+--now)\s[^|\n]*$`,
	)
	// The runner image has Docker's client, so asking for its version works.
	needsDocker = lazyregexp.New(commandStart + `(?:sudo\s+)?docker(?:-compose)?\s+(?:[a-z]|-[^-v])`)
	commandName = lazyregexp.New(
		commandStart + `(?:(?:if|then|do|else|sudo|exec|time|!)\s+(?:-\S+\s+|\w+=\S*\s+)*)*([\w./+-]+)`,
	)
	// printedText is an echo of text in which no command runs.
	printedText = lazyregexp.New(`\becho\s+(?:"(?:[^"$]|\$[^(])*"|'[^']*')`)
	commentLine = lazyregexp.New(`(?m)^\s*#.*$`)
	otherSystem = lazyregexp.New(`^(windows|macos)(-|$)`)
	hostedLinux = lazyregexp.New(`^ubuntu-(latest|slim|\d\d\.\d\d)(-|$)`)
)

// workerLabels returns the labels in runs-on, except those that every worker has.
func (w *workflowReader) workerLabels(job fields) (labels []string) {
	n := job.get("runs-on")
	line := job.line("runs-on")
	var written []string
	if isMapping(n) {
		f := w.fields(n, "runs-on")
		written = append(w.list(f.get("group"), "group"), w.list(f.get("labels"), "labels")...)
	} else {
		written = w.list(n, "runs-on")
	}
	for _, label := range written {
		label = strings.ToLower(strings.TrimSpace(label))
		switch {
		case strings.Contains(label, "${{"):
			w.warn(line, "an expression in runs-on is ignored",
				"Write the labels out, if the steps need particular workers.")
		case otherSystem.MatchString(label):
			w.fail(line, "runs-on asks for "+quoted(label)+", but workers run Linux, not Windows or macOS",
				"Use ubuntu-latest, with steps that work on Linux.")
		case hostedLinux.MatchString(label),
			label == "",
			label == "self-hosted",
			label == "linux",
			slices.Contains(labels, label):
		default:
			labels = append(labels, label)
		}
	}
	return labels
}

// CommandsIn returns the programs that a shell script runs, as far as its text shows.
func CommandsIn(script string) (commands []string) {
	for _, match := range commandName.FindAllStringSubmatch(withoutProse(script), -1) {
		commands = append(commands, match[1])
	}
	return commands
}

func withoutProse(script string) string {
	return printedText.ReplaceAllString(commentLine.ReplaceAllString(script, ""), "echo")
}

// Commands returns the step's shell, and the programs that its script runs.
func (s SetupStep) Commands() []string {
	shell, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(s.Shell)), " ")
	switch {
	case s.Run == "":
		return nil
	case shell == "python":
		return []string{shell}
	}
	return append([]string{cmp.Or(shell, "bash")}, CommandsIn(s.Run)...)
}

// LacksSudo reports whether the step changes system packages as the ordinary user.
func (s SetupStep) LacksSudo() bool {
	script := withoutProse(s.Run)
	script = strings.ReplaceAll(script, "\\\n", " ")
	return lacksSudo.MatchString(script) && !mayBeRoot.MatchString(script+"\n"+s.Shell)
}

// NeedsSystemd reports whether the step starts a unit, and has no other way if that fails.
func (s SetupStep) NeedsSystemd() bool { return needsSystemd.MatchString(withoutProse(s.Run)) }

// NeedsImage warns of each step that fails on the worker's own toolchains, and works in the Ubuntu runner image.
func (s *Setup) NeedsImage() (diagnostics []Diagnostic) {
	r := &report{file: s.File, diagnostics: &diagnostics}
	for _, step := range s.Steps {
		r.warnOfNoImage(step)
	}
	return diagnostics
}

// LimitsOf warns of the steps of an action that the sandbox cannot run.
func LimitsOf(file string, steps []SetupStep, hasImage bool) (diagnostics []Diagnostic) {
	r := &report{file: file, diagnostics: &diagnostics}
	for _, step := range steps {
		r.warnOfLimits(step)
		if !hasImage {
			r.warnOfNoImage(step)
		}
	}
	return diagnostics
}

func (r *report) warnOfNoImage(step SetupStep) {
	switch {
	case step.needsRoot():
		r.warn(step.Line, "this step uses sudo or changes system packages, which fails on the worker's own toolchains",
			InsteadOfRoot)
	case step.needsUbuntu():
		r.warn(step.Line, "this action downloads builds for Ubuntu, which may fail on the worker's own toolchains",
			UseAnImage)
	}
}

// warnOfLimits warns of what will fail if the step runs. These are only warnings, because the step's condition may keep
// it from running.
func (r *report) warnOfLimits(step SetupStep) {
	isDockers := strings.HasPrefix(strings.ToLower(step.Uses.Repo), "docker/")
	repo := step.With["repository"]
	switch {
	case step.Uses.PreparesDocker():
		r.warn(step.Line, "this step does nothing, because the sandbox has no Docker",
			"Remove it, unless it is for runs on GitHub Actions.")
	case isDockers || step.Uses.IsImage() || needsDocker.MatchString(withoutProse(step.Run)):
		r.warn(step.Line, "this step needs Docker, which the sandbox does not have", InsteadOfDocker)
	case step.Uses.Is("Homebrew/actions"):
		r.warn(step.Line, "this action needs Homebrew, which the runner image lacks", "Use an image that has it.")
	case step.Uses.Is("actions/download-artifact"), step.Uses.Is("actions/upload-artifact"):
		r.warn(step.Line, "this step needs the artifacts of a workflow run, and setup has none",
			"Build the files in a step, or download them from a release.")
	case step.Uses.Is("actions/checkout") && repo != "" && !strings.Contains(repo, "github.repository"):
		r.warn(step.Line, "checkout fails for any repository but the task's own, and this step names "+quoted(repo),
			InsteadOfCheckout)
	}
}
