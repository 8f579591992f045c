package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const maxActionDepth = 10

var errDocker = fmt.Errorf("this is a Docker action, and the sandbox has no Docker. %s",
	repoconfig.InsteadOfDocker)

// javaScript is one use of a JavaScript action. Its main script and its post script share inputs and saved state.
type javaScript struct {
	*repoconfig.Action
	frame *frame
	node  string
	stepResults
}

// post is an action's post script, which runs at the end of the job.
type post struct {
	title string
	javaScript
}

// use runs a step that has a uses key.
func (r *runner) use(
	ctx context.Context, caller *frame, step repoconfig.SetupStep, log *stepLog, outputs map[string]string,
) error {
	with, err := expandAll(r.scope(ctx, caller), step.With)
	switch {
	case err != nil:
		return err
	case step.Uses.Is("actions/checkout"):
		maps.Copy(outputs, map[string]string{"ref": r.Ref, "commit": r.SHA})
		if err := r.checkout(ctx, with, log); err != nil {
			return err
		}
		return r.fetchSubmodules(ctx, caller, with["submodules"], log)
	case step.Uses.Is("actions/cache"):
		log.print("There is no cache to restore or save: Handoff keeps the whole result of the steps.")
		return nil
	case step.Uses.PreparesDocker():
		log.print("Notice: this step does nothing, because the sandbox has no Docker for it to prepare.")
		return nil
	case step.Uses.IsImage():
		return errDocker
	case caller.depth == maxActionDepth:
		return fmt.Errorf("actions are nested more than %d deep: check whether %s uses itself", maxActionDepth,
			step.Uses.Text)
	}
	action, dir, err := r.load(ctx, step.Uses)
	if err != nil {
		return fmt.Errorf("loading %s: %w", step.Uses.Text, err)
	}
	f := &frame{
		defaults:  caller.defaults,
		env:       caller.env,
		inputs:    with,
		steps:     map[string]any{},
		action:    step.Uses,
		actionDir: dir,
		depth:     caller.depth + 1,
	}
	missing := maps.Clone(action.Defaults)
	maps.DeleteFunc(missing, func(name, _ string) bool {
		_, given := with[name]
		return given
	})
	defaults, err := expandAll(r.scope(ctx, f), missing)
	if err != nil {
		return err
	}
	f.inputs = merged(defaults, with)
	switch action.Using {
	case "docker":
		return errDocker
	case "composite":
		return r.runComposite(ctx, action, f, log, outputs)
	}
	js := javaScript{Action: action, frame: f, stepResults: stepResults{outputs, map[string]string{}}}
	return r.runJavaScript(ctx, js, r.title(ctx, caller, step), log)
}

func (r *runner) runComposite(
	ctx context.Context, action *repoconfig.Action, f *frame, log *stepLog, outputs map[string]string,
) error {
	if lacking := r.shortfallOf(ctx, action.Steps, f.actionDir); !lacking.isEmpty() {
		r.makeUp(ctx, lacking, log)
	}
	var failure error
	for _, step := range action.Steps {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if r.fault != nil {
			return r.fault
		}
		title := r.title(ctx, f, step)
		r.runStep(ctx, f, step, log, func() { log.print("> " + title) })
		if f.failed && failure == nil {
			failure = fmt.Errorf("the step %q of %s failed", title, f.action.Text)
		}
	}
	values, err := expandAll(r.scope(ctx, f), action.Outputs)
	maps.Copy(outputs, values)
	if failure != nil {
		return failure
	}
	return err
}

func (r *runner) runJavaScript(ctx context.Context, js javaScript, title string, log *stepLog) (err error) {
	js.node, err = r.nodeFor(ctx, js.Using, log)
	if err != nil {
		return err
	}
	if js.Post != "" {
		r.posts = append(r.posts, post{title, js})
	}
	if js.Pre != "" {
		runs, err := r.scope(ctx, js.frame).Holds(js.PreIf)
		if err != nil {
			return err
		}
		if runs {
			if err := r.runNode(ctx, js, js.Pre, log); err != nil {
				return err
			}
		}
	}
	err = r.runNode(ctx, js, js.Main, log)
	copied, copyErr := r.copyUsedTools(ctx)
	if err != nil && copied {
		log.print("Trying again, because the action may have failed to write to a tool in the shared cache.")
		return r.runNode(ctx, js, js.Main, log)
	}
	return errors.Join(err, copyErr)
}

func (r *runner) runPost(ctx context.Context, p post, jobFailed bool, log *stepLog, started func()) (outcome string) {
	p.frame.failed = jobFailed
	runs, err := r.scope(ctx, p.frame).Holds(cmp.Or(p.PostIf, "always()"))
	if err == nil && !runs {
		return Skipped
	}
	started()
	if err == nil {
		err = r.runNode(ctx, p.javaScript, p.Post, log)
	}
	outcome = log.conclude(err)
	if err != nil {
		log.print("Going on, because a post step does not fail the setup.")
	}
	return outcome
}

func (r *runner) runNode(ctx context.Context, js javaScript, file string, log *stepLog) error {
	env := r.environment(js.frame)
	for name, value := range js.frame.inputs {
		env["INPUT_"+strings.ToUpper(strings.ReplaceAll(name, " ", "_"))] = value
	}
	for name, value := range js.state {
		env["STATE_"+name] = value
	}
	// Node is run directly, because sh may drop variables with names such as INPUT_NODE-VERSION.
	command := sandbox.Command{Args: []string{js.node, path.Join(js.frame.actionDir, file)}}
	return r.process(ctx, command, env, log, js.stepResults)
}
