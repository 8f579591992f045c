package setup

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/setup/expression"
)

// shells maps each standard value of a step's shell key to its command. {0} is replaced by the script's path.
var shells = map[string]string{
	"bash":   "bash --noprofile --norc -eo pipefail {0}",
	"sh":     "sh -e {0}",
	"python": "python {0}",
	"pwsh":   "pwsh -NonInteractive -File {0}",
}

const knownShells = "bash, sh, python, pwsh, or a command with {0} for the script"

func (r *runner) title(ctx context.Context, f *frame, step repoconfig.SetupStep) string {
	name, _ := r.scope(ctx, f).Expand(step.Name) // A bad expression in a name does not fail the step.
	step.Name = cmp.Or(name, step.Name)
	title := r.masks.apply(untrusted.Visible(step.Title()))
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(title), " "))
}

// runStep runs a step if its condition holds, and records how it went in f.
func (r *runner) runStep(
	ctx context.Context, f *frame, step repoconfig.SetupStep, log *stepLog, started func(),
) (outcome string) {
	outputs := map[string]string{}
	own := *f
	// The condition can read the step's env. An error in the env matters only if the step runs.
	env, envErr := expandAll(r.scope(ctx, f), step.Env)
	own.env = merged(f.env, env)
	scope := r.scope(ctx, &own)
	runs, err := scope.Holds(step.If)
	if err == nil && !runs || ctx.Err() != nil && f.failed {
		outcome = Skipped
	} else {
		started()
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case err != nil: // The condition is invalid.
		case envErr != nil:
			err = envErr
		default:
			err = r.perform(ctx, &own, step, log, outputs)
		}
		outcome = log.conclude(err)
	}
	conclusion := outcome
	if outcome == Failure {
		tolerated, _ := scope.Expand(step.ContinueOnError)
		if strings.EqualFold(strings.TrimSpace(tolerated), "true") && ctx.Err() == nil {
			conclusion = Success
			log.print("Going on, because the step has continue-on-error.")
		} else {
			f.failed = true
		}
	}
	if step.ID != "" {
		f.steps[step.ID] = map[string]any{"outputs": outputs, "outcome": outcome, "conclusion": conclusion}
	}
	return outcome
}

func (r *runner) perform(
	ctx context.Context, f *frame, step repoconfig.SetupStep, log *stepLog, outputs map[string]string,
) error {
	limit, err := timeLimit(r.scope(ctx, f), step.TimeoutMinutes)
	if err != nil {
		return err
	}
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit,
			fmt.Errorf("the step ran past its timeout-minutes (%s)", limit))
		defer cancel()
	}
	if step.Run != "" {
		return r.runScript(ctx, f, step, log, outputs)
	}
	return r.use(ctx, f, step, log, outputs)
}

// timeLimit returns a step's timeout-minutes, or zero if it has none.
func timeLimit(scope expression.Scope, written string) (time.Duration, error) {
	text, err := scope.Expand(written)
	if err != nil || text == "" {
		return 0, err
	}
	if minutes, err := strconv.ParseFloat(text, 64); err == nil && minutes > 0 {
		return time.Duration(min(minutes, repoconfig.MaxSetupTimeout.Minutes()) * float64(time.Minute)), nil
	}
	return 0, fmt.Errorf("timeout-minutes is %q, not a positive number", text)
}

func (r *runner) runScript(
	ctx context.Context, f *frame, step repoconfig.SetupStep, log *stepLog, outputs map[string]string,
) error {
	texts, err := expandAll(r.scope(ctx, f),
		map[string]string{"run": step.Run, "shell": step.Shell, "dir": step.WorkingDirectory})
	if err != nil {
		return err
	}
	if err := r.allowGlobalNpm(ctx, texts["run"]); err != nil {
		return err
	}
	shell := strings.TrimSpace(texts["shell"])
	text := texts["run"]
	dir := texts["dir"]
	file := r.scratch + "/script"
	command := cmp.Or(shells[strings.ToLower(shell)], shell)
	switch {
	case shell == "" && r.hasBash:
		command = "bash -e {0}"
	case shell == "":
		command = shells["sh"]
	case !strings.Contains(command, "{0}"):
		return fmt.Errorf("the shell %q is not known on Linux: use %s", shell, knownShells)
	case strings.HasPrefix(command, "pwsh"):
		file += ".ps1"
		text = "$ErrorActionPreference = 'Stop'\n" + text +
			"\nif (Test-Path variable:LASTEXITCODE) { exit $LASTEXITCODE }"
	}
	// Start the shell from a script, so that it is looked up on the step's PATH and a missing one is explained.
	launch := script([]byte(text+"\n"), `
		cat >"$1"
		cd "$2" 2>/dev/null || { echo "The working-directory $2 does not exist."; exit 1; }
		shift 2
		command -v "$1" >/dev/null || {
			echo "The shell $1 is not installed. Use another, or install it in an earlier step."
			exit 127
		}
		exec "$@"`, file, r.absolute(dir))
	for word := range strings.FieldsSeq(command) {
		launch.Args = append(launch.Args, strings.ReplaceAll(strings.Trim(word, `"'`), "{0}", file))
	}
	return r.process(ctx, launch, r.environment(f), log, stepResults{outputs: outputs, state: map[string]string{}})
}

// process runs a step's program, and then collects what it reported through workflow commands and GITHUB_* files.
func (r *runner) process(
	ctx context.Context, command sandbox.Command, env map[string]string, log *stepLog, to stepResults,
) error {
	for _, name := range stepFiles {
		env[name] = r.scratch + "/" + name
	}
	args := append([]string{r.scratch}, stepFiles...)
	if _, err := r.shell(ctx, nil, `cd "$1"; shift; rm -rf "$@"; touch "$@"`, args...); err != nil {
		return fmt.Errorf("creating the step's files: %w", err)
	}
	command.Dir = r.Workspace
	command.Env = environ(env)
	command.MergeStderr = true
	command.MayLeaveProcesses = true
	output := &commandReader{log: log, stepResults: to}
	err := r.exec(ctx, command, output)
	output.endLine()
	if ctx.Err() != nil || r.fault != nil {
		return err
	}
	filesErr := r.readStepFiles(ctx, log, to) // Even a step that failed may have exported something.
	if output.err != nil {
		return output.err
	}
	if err != nil {
		return err
	}
	return filesErr
}
