package trigger

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
)

const copilotMention = "@copilot"

// isPerson reports whether a user is a human: not a bot, not Handoff and not a deleted account.
func (s *issueSync) isPerson(user github.User) bool {
	return user.Login != "" && !user.Bot && !s.isOurLogin(user.Login)
}

// isWriter reports whether a user is a person with write access. It asks GitHub once for each user.
func (s *issueSync) isWriter(ctx context.Context, user github.User) (bool, error) {
	if writer, asked := s.writers[user.ID]; asked || !s.isPerson(user) {
		return writer, nil
	}
	permission, err := s.client.PermissionOf(ctx, s.ref.Repo, user)
	if err != nil {
		return false, err
	}
	s.writers[user.ID] = permission.CanWrite()
	return permission.CanWrite(), nil
}

// isRequest reports whether an item is a writer's request to the agent. It must mention the agent, unless
// needsNoMention is set, as it is for an assignment.
func (s *issueSync) isRequest(ctx context.Context, item timelineItem, needsNoMention bool) (bool, error) {
	if !needsNoMention {
		if called, err := s.callsAgent(ctx, item); err != nil || !called {
			return false, err
		}
	}
	writer, err := s.isWriter(ctx, item.by)
	if err == nil && !writer {
		s.ignore(item.by.Login + " has no write access")
	}
	return writer, err
}

// callsAgent reports whether an item's text, or one of its comments on the diff, mentions the agent.
func (s *issueSync) callsAgent(ctx context.Context, item timelineItem) (bool, error) {
	said := func(name string) bool {
		return mentions(item.body, name) ||
			slices.ContainsFunc(item.onDiff, func(c github.ReviewComment) bool { return mentions(c.Body, name) })
	}
	names := slices.Clone(s.repo.Triggers.Mentions())
	for _, self := range s.selves {
		names = append(names, "@"+strings.TrimSuffix(self.Login, "[bot]"))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !said(name) })
	if !slices.Equal(names, []string{copilotMention}) {
		return len(names) > 0, nil
	}
	// Only @copilot was mentioned. If GitHub's own agent is available here, the mention is left to it, so that two
	// agents do not do the same work.
	if s.issue.Author.IsCopilot() || !s.client.CanSeeCopilot() && !s.repo.Triggers.HasOwnMentions() {
		s.ignore("@copilot may be meant for GitHub's own agent")
		return false, nil
	}
	if s.copilotAssignable == nil {
		assignable, err := s.client.CopilotIsAssignable(ctx, s.ref.Repo)
		if err != nil {
			return false, err
		}
		s.copilotAssignable = &assignable
	}
	return !*s.copilotAssignable, nil
}
