package access

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Repository is a stored repository, and a person's role in it.
type Repository struct {
	store.Repository
	Role store.Role
}

// roleIn returns the role of a person who is not an instance admin.
// They have none in a repository that is switched off or does not exist.
func (c *Checker) roleIn(ctx context.Context, user store.User, name string) (store.Role, error) {
	if !settings.IsRepositoryName(name) {
		return store.NoRole, nil
	}
	repo, err := c.Settings.RepositoryOrNew(ctx, name) // A level above may enable it.
	if err != nil {
		return store.NoRole, err
	}
	stack, err := c.Settings.Policy(ctx, repo)
	if err != nil || !stack.Agent().Allowed {
		return store.NoRole, err
	}
	if repo.OnGitHub() {
		return c.roleOnGitHub(ctx, user, repo)
	}
	roleIn, err := c.PlainGitRoles(ctx, user)
	return roleIn(repo), err
}

// Accessible returns the known repositories in which a person has a role, by name. While GitHub cannot be reached,
// it goes by the roles that were kept, and returns ErrUnreachable if there are none.
func (c *Checker) Accessible(ctx context.Context, user store.User) ([]Repository, error) {
	repos, reposErr := c.Store.Repositories(ctx)
	policies, policiesErr := c.Store.Policies(ctx)
	roleIn, rolesErr := c.PlainGitRoles(ctx, user)
	if err := errors.Join(reposErr, policiesErr, rolesErr); err != nil {
		return nil, err
	}
	var onGitHub map[string]store.Role
	if !IsAdmin(user) {
		repos = slices.DeleteFunc(repos, func(repo store.Repository) bool {
			return !settings.StackOf(policies, repo).Agent().Allowed
		})
		plain := func(repo store.Repository) bool { return !repo.OnGitHub() }
		var err error
		onGitHub, err = c.rolesOnGitHub(ctx, user, slices.DeleteFunc(slices.Clone(repos), plain))
		if err != nil {
			return nil, err
		}
	}
	var accessible []Repository
	for _, repo := range repos {
		role := roleIn(repo)
		switch {
		case IsAdmin(user):
			role = store.RepositoryAdmin
		case repo.OnGitHub():
			role = onGitHub[strings.ToLower(repo.Name)]
		}
		if role != store.NoRole {
			accessible = append(accessible, Repository{repo, role})
		}
	}
	return accessible, nil
}

// VisibleTasks returns a filter that selects only tasks which a person may see.
func (c *Checker) VisibleTasks(ctx context.Context, user store.User) (store.TaskFilter, error) {
	if IsAdmin(user) {
		return store.TaskFilter{}, nil
	}
	accessible, err := c.Accessible(ctx, user)
	filter := store.TaskFilter{Within: []string{}}
	for _, repo := range accessible {
		filter.Within = append(filter.Within, repo.Name)
	}
	return filter, err
}

// PersonOf returns a user as a task records them. Their GitHub account is used only if it is on the GitHub host that is
// connected now.
func (c *Checker) PersonOf(ctx context.Context, user store.User) (task.Person, error) {
	if user.GitHubID == 0 {
		return personOn("", user), nil
	}
	host, err := c.githubHost(ctx)
	return personOn(host, user), err
}

// People returns every user as PersonOf would, oldest account first.
func (c *Checker) People(ctx context.Context) ([]task.Person, error) {
	users, err := c.Store.Users(ctx)
	if err != nil {
		return nil, err
	}
	host, err := c.githubHost(ctx)
	people := make([]task.Person, len(users))
	for i, user := range users {
		people[i] = personOn(host, user)
	}
	return people, err
}

// githubHost returns the address of the GitHub that is connected, or "".
func (c *Checker) githubHost(ctx context.Context) (string, error) {
	connection, err := c.Settings.GitHub(ctx)
	if err != nil {
		return "", err
	}
	if client, invalid := github.New(github.Config{WebURL: connection.URL}); invalid == nil {
		return client.WebURL(), nil // The client normalizes the address.
	}
	return "", nil
}

func personOn(host string, user store.User) task.Person {
	person := task.Person{ID: user.ID, Name: user.Name, Email: user.Email}
	if user.GitHubID != 0 && host != "" && host == user.GitHubURL {
		person.ID = user.GitHubID
		person.Login = user.Login
	}
	return person
}
