// Package local runs one agent on a plain directory, as `handoff run` does. There is no sandbox:
// the caller's machine or CI job is the boundary, and only what the options allow may run.
package local

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/secret"
)

// Options is what the command line and the environment say.
type Options struct {
	// Dir is the working directory, absolute and without links.
	Dir, DataDir string
	Prompt       string
	Model        model.Config
	Agent        string
	// Resume is a session's ID or its start. Continue picks the directory's newest session.
	Resume   string
	Continue bool
	// KeepRecordings is how long the files of an idle session can be rewound.
	KeepRecordings time.Duration

	// Policy lacks its Root and Home.
	Policy permission.Policy
	// Available and Excluded name tools. A nil Available means all.
	Available, Excluded []string
	// MCPConfigs are JSON, or a file's name after an @.
	MCPConfigs, DisabledServers    []string
	Trusted, NoHooks               bool
	NoInstructions                 bool
	Autopilot                      bool
	MaxContinues                   int
	Limits                         agent.Limits
	SecretVariables, PassVariables []string

	Silent, JSON bool
	// Share is where to write a transcript. ShareByDefault names the file after the session.
	Share string
	// Terminal is where a person answers, or nil if there is nobody to ask.
	Terminal       io.Reader
	Stdout, Stderr io.Writer
}

// Run carries out the prompt, reports as the options say, and returns the exit code.
func Run(ctx context.Context, o Options) int {
	env := Scrub(os.Environ(), o.SecretVariables, o.PassVariables, o.Model.APIKey)
	out := newOutput(o, env.Secrets...)
	r := &run{Options: o, env: env, out: out}
	defer r.close()
	if err := r.prepare(); err != nil {
		return out.finish(Refusal(err))
	}
	recorded := r.startRecording(ctx)
	r.config.Log = recorded
	outcome, err := agent.Run(ctx, r.config, r.history)
	result := resultOf(ctx, outcome, err)
	r.config.MCP.Close()
	r.tools.Close() // Before the report, so that nothing is still writing when a script reads it.
	recorded.finish(ctx, r.DataDir, r.KeepRecordings)
	if result.code != Done {
		r.log.Record(event.New(event.SessionError{ErrorType: result.label, Message: result.message}))
	}
	if err := errors.Join(r.log.Flush(ctx), r.share()); err != nil && result.code == Done {
		result = Result{code: Failed, label: "failed", answer: result.answer, message: err.Error()}
	}
	return out.finish(result)
}

type run struct {
	Options
	env     Environment
	out     *output
	repo    Repository
	log     *sessionLog
	history []event.Event
	tools   *tool.Local
	config  agent.Config
	closers []func()
}

func (r *run) close() {
	for _, closer := range r.closers {
		closer()
	}
}

// prepare does everything that can refuse the run, before anything is asked or changed.
func (r *run) prepare() error {
	if err := secret.Shield(); err != nil {
		return err
	}
	chosen, err := agent.NewModel(r.Model)
	if err != nil {
		return err
	}
	r.Policy.Root = r.Dir
	r.Policy.Home = os.Getenv("HOME")
	r.config = agent.Config{
		Models: []agent.Model{
			chosen,
		},
		Root:         r.Dir,
		Policy:       &r.Policy,
		Briefing:     r.briefing(),
		ResumeNotice: ResumedNotice,
		Autopilot:    r.Autopilot,
		MaxContinues: r.MaxContinues,
		Limits:       r.Limits,
		Redact:       r.out.mask,
	}
	if r.Terminal != nil {
		r.config.Ask = newTerminal(r.Terminal, r.out).ask
	}
	r.config.Offer, err = toolsOffered(r.Available, r.Excluded)
	if err != nil {
		return err
	}
	path, err := r.findSession()
	if err == nil && path != "" {
		r.log, r.history, err = resumeLog(path, r.out)
	}
	if err != nil {
		return err
	}
	if r.log != nil {
		r.closers = append(r.closers, r.log.Close)
	}
	if err := r.loadRepository(); err != nil {
		return err
	}
	if err := r.configureMCP(); err != nil {
		return err
	}
	if r.log == nil {
		r.log, err = createLog(r.sessionsDir(), r.out)
		if err != nil {
			return err
		}
		r.closers = append(r.closers, r.log.Close)
	}
	r.log.inbox = r.Prompt
	r.out.sessionID = r.log.id
	r.config.Hooks = r.hooks()
	return r.startTools()
}

func (r *run) loadRepository() (err error) {
	r.repo, err = OpenRepository(r.Dir)
	if err != nil {
		return err
	}
	r.closers = append(r.closers, r.repo.Close)
	r.config.Subdir = r.repo.Subdir
	repo := r.repo.Config
	if repo.HasHooks() && !r.Trusted && !r.NoHooks {
		return errors.New("this repository has hooks, which are programs of its own. " +
			"Pass --trust-folder to run them, or --no-hooks to go without")
	}
	r.config.Repo = repo
	r.config.NoInstructions = r.NoInstructions
	for _, problem := range repo.Diagnostics {
		// Even a doubt about a hook matters, since it may be a guard that never runs.
		if problem.Severity == repoconfig.Error || strings.HasPrefix(problem.File, ".github/hooks/") && !r.NoHooks {
			r.out.warn(problem.String())
		}
	}
	// A resumed session keeps its agent, and so its limits on tools.
	name := r.Agent
	for _, e := range r.history {
		event.On(e, func(selected event.SubagentSelected) { name = cmp.Or(r.Agent, selected.AgentName) })
	}
	if name == "" {
		return nil
	}
	profile, err := repo.Profile(name)
	r.config.Profile = &profile
	return err
}

func (r *run) hooks() *hook.Runner {
	if r.NoHooks || !r.config.Repo.HasHooks() {
		return nil
	}
	runner := r.repo.HookRunner(r.env, r.out.mask)
	runner.SessionID = r.log.id
	runner.Transcript = r.log.Transcript
	return runner
}

func (r *run) startTools() error {
	spool, err := os.MkdirTemp("", "handoff-")
	if err != nil {
		return err
	}
	r.Policy.Dirs = append(r.Policy.Dirs, spool)
	if r.config.Subdir != "." { // Skills and instructions are named from the top.
		for _, skill := range r.config.Repo.Skills {
			r.Policy.Dirs = append(r.Policy.Dirs, filepath.Join(r.repo.Top, skill.Dir))
		}
	}
	dirs := r.Policy.Dirs
	if r.Policy.AllowAllPaths {
		dirs = []string{"/"}
	}
	r.tools = tool.NewLocal(
		tool.Options{Root: r.Dir, Env: r.env.Visible, TempDir: spool, Dirs: dirs, Secrets: r.env.Secrets},
	)
	r.config.Executor = r.tools
	r.config.SaveImage = r.saveImage
	r.closers = append(r.closers, func() { _ = os.RemoveAll(spool) })
	return nil
}
