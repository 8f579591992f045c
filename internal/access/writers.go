package access

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// CanWrite reports whether someone whom a task records has write access to a repository now. On GitHub, they need no
// account in Handoff.
func (c *Checker) CanWrite(ctx context.Context, person task.Person, repo store.Repository) (bool, error) {
	if repo.OnGitHub() {
		client, err := c.Settings.GitHubClient(ctx)
		if err != nil {
			return false, nil //nolint:nilerr // As in RoleOnGitHub, nobody has a role while GitHub cannot be asked.
		}
		account := store.User{GitHubURL: client.WebURL(), GitHubID: person.ID, Login: person.Login}
		return c.RoleOnGitHub(ctx, account, repo.Name) >= store.Writer, nil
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
