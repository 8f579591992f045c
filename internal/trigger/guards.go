package trigger

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
)

const copilotMention = "@copilot"

func (l *look) isPerson(user github.User) bool {
	return user.Login != "" && !user.Bot && !l.isOurLogin(user.Login)
}

func (l *look) isWriter(ctx context.Context, user github.User) (bool, error) {
	if writer, asked := l.writers[user.ID]; asked || !l.isPerson(user) {
		return writer, nil
	}
	permission, err := l.client.PermissionOf(ctx, l.Repo, user)
	if err != nil {
		return false, err
	}
	l.writers[user.ID] = permission.CanWrite()
	return permission.CanWrite(), nil
}

// isRequest reports whether a writer asks for something: by a mention, or by an act that needs none.
func (l *look) isRequest(ctx context.Context, h happening, needsNoMention bool) (bool, error) {
	if !needsNoMention {
		if called, err := l.callsAgent(ctx, h); err != nil || !called {
			return false, err
		}
	}
	writer, err := l.isWriter(ctx, h.by)
	if err == nil && !writer {
		l.ignore(h.by.Login + " has no write access")
	}
	return writer, err
}

func (l *look) callsAgent(ctx context.Context, h happening) (bool, error) {
	said := func(name string) bool {
		return mentions(h.body, name) ||
			slices.ContainsFunc(h.onDiff, func(c github.ReviewComment) bool { return mentions(c.Body, name) })
	}
	names := slices.Clone(l.repo.Triggers.Mentions())
	for _, self := range l.selves {
		names = append(names, "@"+strings.TrimSuffix(self.Login, "[bot]"))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !said(name) })
	if !slices.Equal(names, []string{copilotMention}) {
		return len(names) > 0, nil
	}
	// Where GitHub's own agent answers to that name, two agents would do the work.
	if l.copilotAssignable == nil {
		assignable, err := l.client.CopilotIsAssignable(ctx, l.Repo)
		if err != nil {
			return false, err
		}
		l.copilotAssignable = &assignable
	}
	return !*l.copilotAssignable, nil
}
