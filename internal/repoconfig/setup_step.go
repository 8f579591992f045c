package repoconfig

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const maxSetupSteps = 500

var remoteAction = lazyregexp.New(`^(\w[\w-]*/\.?[\w-][\w.-]*)(/[^@]*)?@(\w[\w./+@-]*)$`)

// SetupStep is a step of the job or of a composite action. Its texts may hold ${{ }} expressions.
type SetupStep struct {
	Line                            int
	ID, Name, If                    string
	Run, Shell, WorkingDirectory    string
	Uses                            ActionRef
	With                            map[string]string // By name in lower case.
	Env                             map[string]string
	ContinueOnError, TimeoutMinutes string
}

// ActionRef is the value of uses. Repo and Ref are empty for an action in the task's repository, and for an image.
type ActionRef struct {
	Text, Repo, Dir, Ref string
}

// Is reports whether the action comes from the repository with this name.
func (a ActionRef) Is(repo string) bool { return strings.EqualFold(a.Repo, repo) }

// IsImage reports whether the action is a Docker image.
func (a ActionRef) IsImage() bool { return strings.HasPrefix(strings.ToLower(a.Text), "docker://") }

// PreparesDocker reports whether the action only prepares Docker for later steps.
func (a ActionRef) PreparesDocker() bool {
	return a.Is("docker/setup-buildx-action") || a.Is("docker/setup-qemu-action") || a.Is("docker/login-action")
}

// Title is the step's name, or what it does.
func (s SetupStep) Title() string {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(s.Run), "\n")
	return cmp.Or(s.Name, "Run "+cmp.Or(s.Uses.Text, firstLine))
}

func (w *workflowReader) steps(n *yamlNode) (steps []SetupStep) {
	items := w.items(n, "steps")
	if len(items) > maxSetupSteps {
		w.fail(n.Line, fmt.Sprintf("there are more than %d steps", maxSetupSteps), "Move some into a script.")
		return nil
	}
	for _, item := range items {
		steps = append(steps, w.step(item.Line, w.fields(dereferenced(item), "a step")))
	}
	return steps
}

func (w *workflowReader) step(line int, f fields) SetupStep {
	s := SetupStep{
		Line: line, ID: w.text(f, "id"), Name: w.text(f, "name"), If: w.text(f, "if"),
		Run: w.text(f, "run"), Shell: w.text(f, "shell"), WorkingDirectory: w.text(f, "working-directory"),
		Uses: w.actionRef(f), With: map[string]string{}, Env: w.texts(f.get("env"), "env"),
		ContinueOnError: w.text(f, "continue-on-error"), TimeoutMinutes: w.text(f, "timeout-minutes"),
	}
	for _, input := range w.fields(f.get("with"), "with") {
		s.With[input.key] = w.scalar(input.value, input.written)
	}
	if (s.Run == "") == (s.Uses.Text == "") {
		w.fail(line, "a step needs either run or uses",
			"Give it exactly one of the two, and start each step with a dash.")
	}
	ignored := f.except("id", "name", "if", "run", "shell", "working-directory",
		"uses", "with", "env", "continue-on-error", "timeout-minutes")
	for _, other := range ignored {
		w.warn(other.line, fmt.Sprintf("the step's key %s is ignored", quoted(other.written)),
			"Check its spelling and its indentation.")
	}
	return s
}

func (w *workflowReader) actionRef(f fields) ActionRef {
	a := ActionRef{Text: strings.TrimSpace(w.text(f, "uses"))}
	if a.Text == "" || a.IsImage() {
		return a
	}
	if parts := remoteAction.FindStringSubmatch(a.Text); parts != nil && !strings.Contains(parts[3], "..") {
		a.Repo = parts[1]
		a.Dir = path.Clean("." + parts[2])
		a.Ref = parts[3]
	} else if strings.HasPrefix(a.Text, "./") {
		a.Dir = path.Clean(a.Text)
	}
	if !fs.ValidPath(a.Dir) {
		w.fail(f.line("uses"), quoted(a.Text)+" does not name an action",
			"Write owner/repo@ref, owner/repo/folder@ref, or ./folder for one in this repository.")
	}
	return a
}
