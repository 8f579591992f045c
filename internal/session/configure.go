package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// configurer builds the agent's configuration for one attempt: its prompt, its tools and its permissions.
type configurer struct{ session *session }

// configure builds the agent's configuration from the task and its pinned rules.
func (c configurer) configure(models []agent.Model, servers *mcp.Pool) (cfg agent.Config, err error) {
	limits := c.session.task.Rules.Limits
	cfg = agent.Config{
		Models:         models,
		Executor:       watchedExecutor{c.session.tools(), c.session.egress.blocks},
		HostTools:      append(c.hostTools(), replier(c).tool()),
		Root:           c.session.workspace.Root(),
		Repo:           c.session.rules.Config,
		Hooks:          c.session.hooks,
		MCP:            servers,
		SaveAttachment: c.session.lease.SaveAttachment,
		Ask:            c.answerTo,
		Briefing:       c.briefing(),
		Reporting:      c.reporting(),
		Redact:         c.session.mask,
		UndoesTurns:    true,
		// A model call is cheap to repeat, so it waits less than a whole session does.
		Backoff: agent.DoublingBackoff(c.session.runner.Settings.Env.RetryBackoff / 3),
		Limits: agent.Limits{
			Turns:  limits.Turns,
			Time:   time.Duration(limits.Minutes) * time.Minute,
			Tokens: limits.Tokens,
		},
	}
	cfg.Surroundings = true
	cfg.LoadAttachment = c.session.loadAttachment
	cfg.CheckAnswer = c.session.checkPictures
	cfg.OnDenied = c.flagDenial
	cfg.Planning = c.session.task.Planning()
	// The system prompt stays the same after the approval, so that the model keeps its cache and its reasoning.
	if c.session.task.PlanFirst() {
		cfg.Reporting = planningRequest + "\n\nOnce your plan is approved: " + cfg.Reporting
	}
	cfg.Policy, err = c.policy()
	if err != nil {
		return cfg, err
	}
	if err := c.applyOptions(&cfg); err != nil {
		return cfg, fault.Permanent("Start a new task with that corrected.",
			"the task's agent configuration cannot be used: %w", err)
	}
	if c.session.task.Agent != "" && cfg.Profile == nil {
		profile, err := cfg.Repo.ProfileForPerson(c.session.task.Agent)
		if err != nil {
			return cfg, fault.Permanent("Add or correct that agent on the default branch.", "%w", err)
		}
		cfg.Profile = &profile
	}
	return cfg, nil
}

// applyOptions adds the configuration that came with the task. It loosens none of the repository's rules.
func (c configurer) applyOptions(cfg *agent.Config) error {
	if len(c.session.task.AgentOptions) == 0 {
		return nil
	}
	options, err := agent.ParseOptions(c.session.task.AgentOptions)
	if err != nil {
		return err
	}
	ofAdmin := slices.Clone(cfg.MCP.Configured)
	err = options.Apply(cfg, func(dir string) (fs.FS, error) {
		return fs.Sub(c.session.rules.Files, path.Clean(strings.TrimPrefix(dir, cfg.Root+"/")))
	})
	// The last server with a given name wins, so the admin's override the task's.
	cfg.MCP.Configured = append(cfg.MCP.Configured, ofAdmin...)
	return err
}

// policy allows everything that no rule restricts: the sandbox is the boundary.
func (c configurer) policy() (*permission.Policy, error) {
	written := c.session.task.Rules.Permissions
	allow, badAllow := permission.Parse(written.Allow...)
	deny, badDeny := permission.Parse(written.Deny...)
	ask, badAsk := permission.Parse(written.Ask...)
	if err := errors.Join(badAllow, badDeny, badAsk); err != nil {
		return nil, fault.Permanent("Correct it in the repository's settings.", "%w", err)
	}
	return &permission.Policy{
		Allow: allow, Deny: deny, Ask: ask, AllowAllTools: true, AllowAllPaths: true, AllowAllURLs: true,
		Root: c.session.workspace.Root(), Home: c.session.workspace.Home(), Resolve: c.resolvePaths,
	}, nil
}

func (c configurer) resolvePaths(ctx context.Context, paths []string) ([]string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errFrozen)
	defer cancel()
	output := &git.CappedBuffer{Limit: 16 << 20}
	// A path that cannot be resolved cannot be opened either, so it is returned unchanged.
	const script = `while IFS= read -rd '' p; do realpath -mz -- "$p" 2>/dev/null || printf '%s\0' "$p"; done`
	var input []byte
	for _, path := range paths {
		path, _, _ = strings.Cut(path, "\x00")
		input = fmt.Appendf(input, "%s\x00", path)
	}
	w := c.session.workspace
	resolve := sandbox.Command{
		Args:  []string{"bash", "-c", script},
		Stdin: input,
		Env:   []string{"PATH=" + w.ScriptPath()},
	}
	_, err := w.Run(ctx, resolve, output)
	resolved := strings.Split(string(output.Bytes), "\x00")
	if err == nil && len(resolved) != len(paths)+1 {
		err = errors.New("the sandbox did not resolve every path")
	}
	return resolved[:len(resolved)-1], err
}

// answerTo returns the stored answer to a question. Without one, the run pauses until a person answers.
func (c configurer) answerTo(_ context.Context, question event.Question) (event.Answer, error) {
	if answer, ok := c.session.task.Answers[question.ID]; ok {
		return answer, nil
	}
	return event.Answer{}, agent.ErrUnanswered
}
