// Package setup runs a repository's setup steps in a sandbox, as GitHub's runner would. It accesses the sandbox's
// files only through commands, and limits the size of their output.
package setup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/toolcache"
)

// Sandbox runs commands.
type Sandbox interface {
	Run(context.Context, sandbox.Command, io.Writer) (sandbox.Exit, error)
}

// Config is what the steps run with. Its functions may be nil.
type Config struct {
	Sandbox Sandbox
	// Workspace and Home are as the sandbox sees them. The repository is already checked out.
	Workspace, Home                   string
	Repo, Ref, SHA, ServerURL, APIURL string
	// HasRoot means that the sandbox is a container, in which sudo works.
	HasRoot bool
	// SharedTools may be nil. SharedToolsDir is where the sandbox sees it.
	SharedTools    *toolcache.Cache
	SharedToolsDir string
	// Token is read-only, or empty.
	Token string
	// Secrets and Variables are available to expressions, and are also set in each step's environment.
	Secrets, Variables map[string]string
	// Services is the value of job.services.
	Services map[string]any
	// Action writes a tar archive of owner/repo at ref, as git archive does: uncompressed, and with no leading folder.
	Action   func(ctx context.Context, repo, ref string, archive io.Writer) error
	Mask     func(string) string
	Started  func(name string)
	Finished func(Step)
}

// The outcomes of a step.
const (
	Success = "success"
	Failure = "failure"
	Skipped = "skipped"
)

// Step is the result of one step. Its Output is masked, and shortened in the middle if it is long.
type Step struct {
	Name, Outcome, Output string
	Took                  time.Duration
}

// Result is what the steps leave for the agent's shell.
type Result struct {
	// Env has the job's env, the variables from GITHUB_ENV, and RUNNER_TOOL_CACHE, as NAME=value. They may contain
	// secrets.
	Env []string
	// Path has the folders to put before the sandbox's PATH, and LastPath those to put after it, in search order.
	Path, LastPath []string
	// Failed is the first step that failed the run.
	Failed *Step
	// Masks are the values from ::add-mask::.
	Masks []string
}

// runner holds the state of one run of a plan.
type runner struct {
	Config
	// outer is the caller's context, which outlasts the steps' time limits.
	outer context.Context
	// fault is set once the sandbox is broken.
	fault error

	host
	exports
	masks   *masks
	fetched map[string]string // Each remote action's folder, by repo@ref.
	links   []string          // The symlinks made for the path input of actions/checkout.
	markers []string          // The files that markShallow made.
	linked  []string          // The entries of the tool cache that may still be symlinks to the shared one.
	// considered has the commands of the runner's tools that need no further thought.
	considered map[string]bool
	// actionNodes has the Node.js for actions, by major version.
	actionNodes map[string]string
	posts       []post
	failed      *Step
}

// Run runs a plan's steps. It returns an error only if the sandbox breaks or ctx ends.
func Run(ctx context.Context, plan *repoconfig.Setup, cfg Config) (Result, error) {
	if plan.Obstacle != "" {
		return Result{Failed: &Step{Name: plan.File, Outcome: Failure, Output: plan.Obstacle}}, nil
	}
	r := &runner{
		Config:      cfg,
		outer:       ctx,
		masks:       newMasks(cfg),
		fetched:     map[string]string{},
		considered:  map[string]bool{},
		actionNodes: map[string]string{},
		exports:     exports{env: map[string]string{}},
	}
	if err := r.prepare(ctx); err != nil {
		return Result{}, fmt.Errorf("preparing the sandbox for setup steps: %w", err)
	}
	jobEnv := r.runJob(ctx, plan)
	// Remove the steps' scripts, which contain the values of any secrets that their expressions used.
	temporary := slices.Concat(r.links, r.markers, []string{r.scratch})
	_, _ = r.shell(ctx, nil, `rm -rf -- "$@"`, temporary...) // A broken sandbox sets fault.
	if err := r.interrupted(); err != nil {
		return Result{}, fmt.Errorf("running setup steps: %w", err)
	}
	return r.result(jobEnv), nil
}

// interrupted returns why the run cannot go on: the caller cancelled it, or the sandbox broke.
func (r *runner) interrupted() error {
	if err := context.Cause(r.outer); err != nil {
		return err
	}
	return r.fault
}

// runJob returns the job's env, with its expressions expanded.
func (r *runner) runJob(ctx context.Context, plan *repoconfig.Setup) map[string]string {
	limit := cmp.Or(plan.Timeout, repoconfig.MaxSetupTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("the setup steps ran past their timeout-minutes (%s)", limit))
	defer cancel()

	job := &frame{steps: map[string]any{}, inputs: map[string]string{}}
	var err error
	job.defaults, err = expandAll(r.scope(ctx, job), plan.Env)
	if err != nil {
		job.failed = true
		r.failed = &Step{Name: "The job's env", Outcome: Failure, Output: r.masks.apply(err.Error())}
	} else if lacking := r.shortfallOf(ctx, plan.Steps, r.Workspace); !lacking.isEmpty() {
		log := newLog(r.masks)
		r.report("Install the runner's tools", log, func(started func()) string {
			started()
			return r.makeUp(ctx, lacking, log)
		})
	}
	for _, step := range plan.Steps {
		if r.interrupted() != nil {
			break
		}
		log := newLog(r.masks)
		done := r.report(r.title(ctx, job, step), log,
			func(started func()) string { return r.runStep(ctx, job, step, log, started) })
		if job.failed && r.failed == nil {
			r.failed = &done
		}
	}
	// Post steps only save caches and tidy up, so their failures do not fail the setup.
	for _, p := range slices.Backward(r.posts) {
		if r.interrupted() != nil || ctx.Err() != nil {
			break
		}
		log := newLog(r.masks)
		r.report("Post "+p.title, log,
			func(started func()) string { return r.runPost(ctx, p, job.failed, log, started) })
	}
	return job.defaults
}

// report runs a step, and calls Started and Finished for it. Started is not called for a skipped step.
func (r *runner) report(name string, log *stepLog, run func(started func()) (outcome string)) Step {
	start := time.Now()
	outcome := run(func() {
		if r.Started != nil {
			r.Started(name)
		}
	})
	step := Step{Name: name, Outcome: outcome, Output: log.String(), Took: time.Since(start)}
	if r.Finished != nil && r.interrupted() == nil {
		r.Finished(step)
	}
	return step
}

func (r *runner) result(jobEnv map[string]string) Result {
	// The agent keeps its own PATH and home, and gets nothing that would keep its commands from starting.
	maps.DeleteFunc(jobEnv, func(name, value string) bool {
		return name == "PATH" || name == "HOME" || len(name+value) >= maxVariable ||
			strings.Contains(name+value, "\x00")
	})
	result := Result{Env: []string{"RUNNER_TOOL_CACHE=" + r.toolCache()}, Failed: r.failed, Masks: r.masks.added}
	for _, variable := range environ(merged(jobEnv, r.env)) {
		if r.Token == "" || !strings.Contains(variable, r.Token) { // The token is for the steps alone.
			result.Env = append(result.Env, r.withoutLinks(variable))
		}
	}
	for _, dir := range r.path {
		result.Path = append(result.Path, r.withoutLinks(dir))
	}
	result.LastPath = r.lastPath
	return result
}
