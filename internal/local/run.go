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
	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/secret"
)

// Options holds the settings from the command line and the environment.
type Options struct {
	// Dir is the working directory, absolute and without links.
	Dir, DataDir string
	Prompt       string
	Attachments  []attachment.Upload
	Model        model.Config
	Agent        string
	// Resume is a session's ID or a prefix of it. Continue resumes the directory's newest session.
	Resume   string
	Continue bool
	// KeepRecordings is how long after its last use a session's files can still be rewound.
	KeepRecordings time.Duration

	// Policy holds the permission rules. Run fills in its Root and Home.
	Policy permission.Policy
	// Available and Excluded name tools. A nil Available means all.
	Available, Excluded []string
	// Each of MCPConfigs is JSON, or @ followed by a file name.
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
	env := Scrub(os.Environ(), o.SecretVariables, o.PassVariables, o.Model.Secrets()...)
	out := newOutput(o, env.Secrets...)
	r := &run{Options: o, env: env, out: out}
	defer r.close()
	if err := checkMaskable(o.SecretVariables); err != nil {
		return out.finish(Refusal(err))
	}
	if err := r.prepare(); err != nil {
		return out.finish(Refusal(err))
	}
	recorded := r.startRecording(ctx)
	r.config.Log = recorded
	outcome, err := agent.Run(ctx, r.config, r.history)
	result := resultOf(ctx, outcome, err)
	r.config.MCP.Close()
	r.tools.Close() // Closed before the report, so that nothing is still writing when a script reads the result.
	recorded.finish(ctx, r.DataDir, r.KeepRecordings)
	if result.code != Done {
		r.log.Record(event.New(event.SessionError{ErrorType: result.label, Message: result.message}))
	}
	if err := errors.Join(r.log.Flush(ctx), r.share()); err != nil && result.code == Done {
		result = Result{code: Failed, label: "failed", answer: result.answer, message: err.Error()}
	}
	return out.finish(result)
}

// run is the state of one `handoff run`.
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

// prepare sets up the run. Anything that can refuse the run happens here, before the model is called or a
// file is changed.
func (r *run) prepare() error {
	if err := secret.Shield(); err != nil {
		return err
	}
	files, err := attachment.Accept(r.Attachments, r.out.mask)
	if err != nil {
		return err
	}
	chosen, err := agent.NewModel(r.Model)
	if err != nil {
		return err
	}
	r.Policy.Root = r.Dir
	r.Policy.Home = os.Getenv("HOME")
	r.config = agent.Config{
		Models:       []agent.Model{chosen},
		Meter:        ListPrices{r.Model},
		Root:         r.Dir,
		Surroundings: true,
		Policy:       &r.Policy,
		TrustsSkills: r.Trusted,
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
	if err != nil {
		return err
	}
	if path != "" {
		r.log, r.history, err = resumeLog(path, r.out)
		if err != nil {
			return err
		}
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
	r.log.files = files
	r.log.attachments = Attachments(filepath.Join(r.DataDir, "images", r.log.id))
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
		// Show even mere warnings about hook files, because they may mean that a guard never runs.
		if problem.Severity == repoconfig.Error || strings.HasPrefix(problem.File, ".github/hooks/") && !r.NoHooks {
			r.out.warn(problem.String())
		}
	}
	// A resumed session keeps its agent, and therefore that agent's limits on tools.
	name := r.Agent
	for _, e := range r.history {
		event.On(e, func(selected event.SubagentSelected) { name = cmp.Or(r.Agent, selected.AgentName) })
	}
	if name == "" {
		return nil
	}
	find := repo.Profile
	if r.Agent != "" {
		find = repo.ProfileForPerson
	}
	profile, err := find(name)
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
	tempDir, err := os.MkdirTemp("", "handoff-")
	if err != nil {
		return err
	}
	r.Policy.Dirs = append(r.Policy.Dirs, tempDir, string(r.log.attachments))
	if r.config.Subdir != "." { // A skill's files may be outside the working directory, so allow reading them.
		for _, skill := range r.config.Repo.Skills {
			r.Policy.Dirs = append(r.Policy.Dirs, filepath.Join(r.repo.Top, skill.Dir))
		}
	}
	dirs := r.Policy.Dirs
	if r.Policy.AllowAllPaths {
		dirs = []string{"/"}
	}
	r.tools = tool.NewLocal(tool.Options{
		Root:    r.Dir,
		Env:     r.env.Visible,
		TempDir: tempDir,
		Dirs:    dirs,
		Secrets: r.env.Secrets,
	})
	r.config.Executor = r.tools
	r.config.SaveAttachment = r.log.attachments.Save
	r.config.LoadAttachment = r.log.attachments.Load
	r.closers = append(r.closers, func() { _ = os.RemoveAll(tempDir) })
	return nil
}
