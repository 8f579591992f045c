package access

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// CanWrite reports whether someone whom a task records has write access to a repository now. On GitHub, they need no
// account in Handoff. It returns ErrUnreachable if GitHub does not say.
func (c *Checker) CanWrite(ctx context.Context, person task.Person, repo store.Repository) (bool, error) {
	if repo.OnGitHub() {
		client, err := c.Settings.GitHubClient(ctx)
		if errors.Is(err, settings.ErrNoGitHub) || (err == nil && person.Login == "") {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		account := store.User{GitHubURL: client.WebURL(), GitHubID: person.ID, Login: person.Login}
		role, err := keptRole(c.lookUp(ctx, account, repo.Name))
		return err == nil && role >= store.Writer, err
	}
	user, err := c.Store.UserOf(ctx, person)
	if err == nil {
		_, err = c.Check(ctx, user, InRepository(repo.Name, store.Writer))
	}
	if IsRefusal(err) || errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
