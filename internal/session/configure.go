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
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// models returns every configured model, with the task's first.
func (s *session) models(ctx context.Context) ([]agent.Model, error) {
	chosen, err := s.runner.Settings.Model(ctx, s.task.Model)
	if err != nil {
		return nil, err
	}
	configured, err := s.runner.Settings.Models(ctx)
	if err != nil {
		return nil, err
	}
	var models []agent.Model
	for _, m := range append([]settings.Model{chosen}, configured...) {
		connected, err := agent.NewModel(m.Config)
		if err != nil {
			return nil, err
		}
		connected.Name = m.Name()
		models = append(models, connected)
	}
	return models, nil
}

// configure builds the agent's configuration from the task and its pinned rules.
func (s *session) configure(models []agent.Model, servers *mcp.Pool) (cfg agent.Config, err error) {
	limits := s.task.Rules.Limits
	env, secrets := s.shellValues()
	cfg = agent.Config{
		Models:      models,
		Executor:    sandboxedTools{s.workspace.Workspace, append(env, s.workspace.Env...), secrets},
		HostTools:   s.hostTools(),
		Root:        s.workspace.Root(),
		Repo:        s.rules.Config,
		Hooks:       s.hooks,
		MCP:         servers,
		SaveImage:   s.lease.SaveAttachment,
		Ask:         s.answerTo,
		Briefing:    s.briefing(),
		Reporting:   s.reporting(),
		Redact:      s.mask,
		UndoesTurns: true,
		// A model call is cheap to repeat, so it waits less than a whole session does.
		Backoff: agent.DoublingBackoff(s.runner.Settings.Env.RetryBackoff / 3),
		Limits: agent.Limits{
			Turns:  limits.Turns,
			Time:   time.Duration(limits.Minutes) * time.Minute,
			Tokens: limits.Tokens,
		},
	}
	cfg.OnDenied = s.flagDenial
	cfg.Planning = s.task.Planning()
	if cfg.Planning {
		cfg.Reporting = planningRequest
	}
	cfg.Executor = watchedExecutor{cfg.Executor, s.egress.blocks}
	cfg.Policy, err = s.policy()
	if err != nil {
		return cfg, err
	}
	if err := s.applyOptions(&cfg); err != nil {
		return cfg, fault.Permanent("Start a new task with that corrected.",
			"the task's agent configuration cannot be used: %w", err)
	}
	if s.task.Agent != "" && cfg.Profile == nil {
		profile, err := cfg.Repo.Profile(s.task.Agent)
		if err != nil {
			return cfg, fault.Permanent(
				"Agents come from the default branch as it was when the task started, so start a new task.", "%w", err,
			)
		}
		cfg.Profile = &profile
	}
	return cfg, nil
}

// applyOptions adds the configuration that came with the task. It loosens none of the repository's rules.
func (s *session) applyOptions(cfg *agent.Config) error {
	if len(s.task.AgentOptions) == 0 {
		return nil
	}
	options, err := agent.ParseOptions(s.task.AgentOptions)
	if err != nil {
		return err
	}
	ofAdmin := slices.Clone(cfg.MCP.Configured)
	err = options.Apply(cfg, func(dir string) (fs.FS, error) {
		return fs.Sub(s.rules.Files, path.Clean(strings.TrimPrefix(dir, cfg.Root+"/")))
	})
	// The last server with a given name wins, so the admin's override the task's.
	cfg.MCP.Configured = append(cfg.MCP.Configured, ofAdmin...)
	return err
}

// policy allows everything that no rule restricts: the sandbox is the boundary.
func (s *session) policy() (*permission.Policy, error) {
	written := s.task.Rules.Permissions
	allow, badAllow := permission.Parse(written.Allow...)
	deny, badDeny := permission.Parse(written.Deny...)
	ask, badAsk := permission.Parse(written.Ask...)
	if err := errors.Join(badAllow, badDeny, badAsk); err != nil {
		return nil, fault.Permanent("Correct it in the repository's settings.", "%w", err)
	}
	return &permission.Policy{
		Allow: allow, Deny: deny, Ask: ask, AllowAllTools: true, AllowAllPaths: true, AllowAllURLs: true,
		Root: s.workspace.Root(), Home: s.workspace.Home(), Resolve: s.resolvePaths,
	}, nil
}

func (s *session) resolvePaths(ctx context.Context, paths []string) ([]string, error) {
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
	_, err := s.workspace.Run(ctx, sandbox.Command{Args: []string{"bash", "-c", script}, Stdin: input}, output)
	resolved := strings.Split(string(output.Bytes), "\x00")
	if err == nil && len(resolved) != len(paths)+1 {
		err = errors.New("the sandbox did not resolve every path")
	}
	return resolved[:len(resolved)-1], err
}

// answerTo returns the stored answer to a question. Without one, the run pauses until a person answers.
func (s *session) answerTo(_ context.Context, question event.Question) (event.Answer, error) {
	if answer, ok := s.task.Answers[question.ID]; ok {
		return answer, nil
	}
	return event.Answer{}, agent.ErrUnanswered
}
