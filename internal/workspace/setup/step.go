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

// shells are the commands behind the names that shell takes. {0} is the script.
var shells = map[string]string{
	"bash":   "bash --noprofile --norc -eo pipefail {0}",
	"sh":     "sh -e {0}",
	"python": "python {0}",
	"pwsh":   "pwsh -NonInteractive -File {0}",
}

func (r *runner) title(ctx context.Context, f *frame, step repoconfig.SetupStep) string {
	name, _ := r.scope(ctx, f).Expand(step.Name) // A name is not worth a failure.
	step.Name = cmp.Or(name, step.Name)
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(r.masks.apply(untrusted.Visible(step.Title()))), " "))
}

// runStep runs a step if its condition holds, and records how it went in f.
func (r *runner) runStep(
	ctx context.Context, f *frame, step repoconfig.SetupStep, log *stepLog, started func(),
) (outcome string) {
	outputs := map[string]string{}
	own := *f
	// The condition can read the step's env, but a fault in that matters only if the step runs.
	env, envErr := expandAll(r.scope(ctx, f), step.Env)
	own.env = merged(f.env, env)
	scope := r.scope(ctx, &own)
	runs, err := scope.Holds(step.If)
	if err == nil && !runs || ctx.Err() != nil && f.failed {
		outcome = Skipped
	} else {
		started()
		err = cmp.Or(context.Cause(ctx), err, envErr)
		if err == nil {
			err = r.perform(ctx, &own, step, log, outputs)
		}
		outcome = log.conclude(err)
	}
	conclusion := outcome
	if outcome == Failure {
		if tolerated, _ := scope.Expand(
			step.ContinueOnError,
		); strings.EqualFold(strings.TrimSpace(tolerated), "true") &&
			ctx.Err() == nil {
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

// timeLimit is zero if the step has none of its own.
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
		return fmt.Errorf(
			"the shell %q is not known on Linux: use bash, sh, python, pwsh, or a command with {0} for the script",
			shell,
		)
	case strings.HasPrefix(command, "pwsh"):
		file += ".ps1"
		text = "$ErrorActionPreference = 'Stop'\n" + text + "\nif (Test-Path variable:LASTEXITCODE) { exit $LASTEXITCODE }"
	}
	// The executor would look for the shell on its own PATH, not on the step's.
	launch := script([]byte(text+"\n"), `
		cat >"$1"
		cd "$2" 2>/dev/null || { echo "The working-directory $2 does not exist."; exit 1; }
		shift 2
		command -v "$1" >/dev/null || { echo "The shell $1 is not installed. Use another, or install it in an earlier step."; exit 127; }
		exec "$@"`, file, r.absolute(dir))
	for word := range strings.FieldsSeq(command) {
		launch.Args = append(launch.Args, strings.ReplaceAll(strings.Trim(word, `"'`), "{0}", file))
	}
	return r.process(ctx, launch, r.environment(f), log, answers{outputs: outputs, state: map[string]string{}})
}

// process runs a step's program, and takes in what it says through workflow commands and files.
func (r *runner) process(
	ctx context.Context, command sandbox.Command, env map[string]string, log *stepLog, to answers,
) error {
	for _, name := range answerFiles {
		env[name] = r.scratch + "/" + name
	}
	if _, err := r.shell(
		ctx, nil, `cd "$1"; shift; rm -rf "$@"; touch "$@"`, append([]string{r.scratch}, answerFiles...)...,
	); err != nil {
		return fmt.Errorf("creating the step's files: %w", err)
	}
	command.Dir = r.Workspace
	command.Env = environ(env)
	command.MergeStderr = true
	command.MayLeaveProcesses = true
	output := &commandReader{log: log, answers: to}
	err := r.exec(ctx, command, output)
	output.endLine()
	if ctx.Err() != nil || r.fault != nil {
		return err
	}
	return cmp.Or(output.err, err, r.readAnswers(ctx, log, to))
}
