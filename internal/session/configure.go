package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// models returns every configured model, with the task's first.
func (s *session) models(ctx context.Context) ([]agent.Model, error) {
	chosen, err := s.Settings.Model(ctx, s.task.Model)
	if err != nil {
		return nil, err
	}
	configured, err := s.Settings.Models(ctx)
	if err != nil {
		return nil, err
	}
	var models []agent.Model
	for _, m := range append([]settings.Model{chosen}, configured...) {
		connected, err := agent.NewModel(m.Config)
		if err != nil {
			return nil, err
		}
		models = append(models, connected)
	}
	return models, nil
}

// configure returns the agent's part of the task and its pinned rules.
func (s *session) configure() (agent.Config, error) {
	limits := s.task.Rules.Limits
	cfg := agent.Config{
		Executor: executor{s.workspace}, HostTools: s.hostTools(), Root: s.workspace.Root(), UndoesTurns: true,
		Repo: s.rules.Config, Hooks: s.hooks, Ask: s.answerTo, Briefing: s.briefing(), Reporting: s.reporting(), Redact: s.mask,
		Limits: agent.Limits{Turns: limits.Turns, Time: time.Duration(limits.Minutes) * time.Minute, Tokens: limits.Tokens},
	}
	if s.task.Agent != "" {
		profile, err := s.rules.Profile(s.task.Agent)
		if err != nil {
			return cfg, fault.Permanent("Agents come from the default branch as it was when the task started, so start a new task.", "%w", err)
		}
		cfg.Profile = &profile
	}
	var err error
	cfg.Policy, err = s.policy()
	return cfg, err
}

// policy allows everything that no rule restricts: the sandbox is the boundary.
func (s *session) policy() (*permission.Policy, error) {
	written := s.task.Rules.Permissions
	allow, badAllow := permission.Parse(written.Allow...)
	deny, badDeny := permission.Parse(written.Deny...)
	ask, badAsk := permission.Parse(written.Ask...)
	if err := cmp.Or(badAllow, badDeny, badAsk); err != nil {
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
	// A path that cannot be resolved cannot be used either, so it stands for itself.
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

// answerTo has an answer only in a session that a person's answer has resumed.
func (s *session) answerTo(_ context.Context, question event.Question) (event.Answer, error) {
	if answer, ok := s.task.Answers[question.ID]; ok {
		return answer, nil
	}
	return event.Answer{}, agent.ErrUnanswered
}
