package repoconfig

import (
	"regexp"
	"slices"
	"strings"
)

const ownRootFilesystem = "An admin can give the repository its own root filesystem, " +
	"with the system packages that it needs."

// Advice for steps that the sandbox cannot run. Both the plan's diagnostics and the steps' output show it.
const (
	InsteadOfRoot = "Install below $HOME and add the folder to $GITHUB_PATH, or remove the command. " +
		ownRootFilesystem
	InsteadOfDocker   = "Use a run step, or a JavaScript or composite action. " + ownRootFilesystem
	InsteadOfCheckout = "Clone it with git in a run step, into a folder below $HOME."
)

// commandStart matches what can come before a command's name in a shell script.
const commandStart = `(?m)(?:^|[;&|(]|\b(?:then|do|else|if)\s)\s*(?:\w+=\S*\s+)*`

var (
	needsRoot = regexp.MustCompile(
		commandStart + `(?:sudo\s|(?:apt|apt-get|dnf|yum|apk)\s+(?:-\S+\s+)*(?:install|update|upgrade|add)\b)` +
			`|playwright\S*\s+install(?:-deps|\s.*--with-deps)`,
	)
	needsDocker = regexp.MustCompile(commandStart + `docker(?:-compose)?\s`)
	commentLine = regexp.MustCompile(`(?m)^\s*#.*$`)
	otherSystem = regexp.MustCompile(`^(windows|macos)(-|$)`)
	hostedLinux = regexp.MustCompile(`^ubuntu-(latest|slim|\d\d\.\d\d)(-|$)`)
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

// warnOfLimits warns of what will fail if the step runs. These are only warnings, because the step's condition may keep
// it from running.
func (w *workflowReader) warnOfLimits(step SetupStep) {
	script := commentLine.ReplaceAllString(step.Run, "")
	if needsRoot.MatchString(script) {
		const message = "this step uses sudo or changes system packages, which fails: " +
			"the sandbox has no root, and its system is read-only"
		w.warn(step.Line, message, InsteadOfRoot)
	}
	if step.Uses.IsImage() || needsDocker.MatchString(script) ||
		strings.HasPrefix(strings.ToLower(step.Uses.Repo), "docker/") {
		w.warn(step.Line, "this step needs Docker, which the sandbox does not have", InsteadOfDocker)
	}
	repo := step.With["repository"]
	if step.Uses.Is("actions/checkout") && repo != "" &&
		!strings.Contains(repo, "github.repository") {
		w.warn(step.Line, "checkout fails for any repository but the task's own, and this step names "+quoted(repo),
			InsteadOfCheckout)
	}
}
