package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// InvitationLife is how long an invitation's link works.
const InvitationLife = 7 * 24 * time.Hour

const maxAPITokens = 50

// Invitation names a new person. Email may be empty.
type Invitation struct {
	Name, Email string
	IsAdmin     bool
	Grants      store.Grants
}

// Invite adds a person, and returns the link that signs them in, once.
func (s *Service) Invite(ctx context.Context, in Invitation) (string, error) {
	user, err := withProfile(store.User{IsAdmin: in.IsAdmin}, in.Name,
		cmp.Or(pasted(in.Email), "person@handoff.invalid"))
	err = cmp.Or(err, s.checkGrants(ctx, in.Grants))
	if err != nil {
		return "", err
	}
	if len(in.Grants) == 0 && !in.IsAdmin {
		return "", refuse("", "Give the person a role on at least one repository.")
	}
	user, err = s.Store.AddUser(ctx, user, in.Grants)
	if err != nil {
		return "", err
	}
	return s.linkFor(ctx, user, InvitationLife)
}

// InviteAgain returns a new link for an invited person, whose earlier links stop working.
func (s *Service) InviteAgain(ctx context.Context, id int64) (string, error) {
	user, err := s.changeablePerson(ctx, id)
	if err != nil {
		return "", err
	}
	if user.GitHubID != 0 {
		return "", refuse("", "%s signs in with GitHub, and needs no link.", user.Name)
	}
	if err := s.Store.SpendTokensOf(ctx, user.ID, store.SignInLink); err != nil {
		return "", err
	}
	return s.linkFor(ctx, user, InvitationLife)
}

// SetAccess replaces whether a person is an admin, and their roles on plain git repositories.
func (s *Service) SetAccess(ctx context.Context, id int64, isAdmin bool, grants store.Grants) error {
	_, err := s.changeablePerson(ctx, id)
	err = cmp.Or(err, s.checkGrants(ctx, grants))
	if err != nil {
		return err
	}
	return s.Store.SetAccess(ctx, id, isAdmin, grants)
}

// RemovePerson ends a person's sessions, tokens, roles and claims. Their tasks stay.
func (s *Service) RemovePerson(ctx context.Context, id int64) error {
	user, err := s.changeablePerson(ctx, id)
	if err != nil {
		return err
	}
	if err := s.Store.RemoveUser(ctx, id); err != nil {
		return err
	}
	return s.releaseClaimsOf(context.WithoutCancel(ctx), user)
}

func (s *Service) changeablePerson(ctx context.Context, id int64) (store.User, error) {
	first, err := s.Store.FirstAdmin(ctx)
	if err != nil {
		return first, err
	}
	if id == first.ID {
		return first, refuse("",
			"This account stays as it is: “handoff login-link” and HANDOFF_ADMIN_TOKEN stand for it.")
	}
	return s.Store.User(ctx, id)
}

func (s *Service) checkGrants(ctx context.Context, grants store.Grants) error {
	for name := range grants {
		repo, err := s.Store.Repository(ctx, name)
		if errors.Is(err, store.ErrNotFound) || err == nil && repo.OnGitHub() {
			return refuse("", "%q is not a plain git repository. On GitHub, a role comes from the permission there.",
				untrusted.Line(name, 100))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CreateAPIToken returns a token that acts as the person. It cannot be read again.
func (s *Service) CreateAPIToken(ctx context.Context, user store.User, name string) (string, error) {
	name = untrusted.Line(name, 100)
	if name == "" {
		return "", refuse("name", "Name the token after what will use it.")
	}
	tokens, err := s.Store.APITokens(ctx, user.ID)
	if err != nil {
		return "", err
	}
	if len(tokens) >= maxAPITokens {
		return "", refuse("", "You have %d tokens, which is the limit. Revoke one first.", maxAPITokens)
	}
	return s.Store.IssueAPIToken(ctx, user.ID, name)
}

// RevokeAPIToken ends one of the person's own tokens.
func (s *Service) RevokeAPIToken(ctx context.Context, user store.User, id string) error {
	err := s.Store.RevokeAPIToken(ctx, user.ID, id)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("that token was %w", err)
	}
	return err
}

// PersonOf names a user in a task. Their GitHub login counts only on the host that it belongs to.
func (s *Service) PersonOf(ctx context.Context, user store.User) (task.Person, error) {
	person := task.Person{ID: user.ID, Name: user.Name, Email: user.Email}
	if user.GitHubID == 0 {
		return person, nil
	}
	connection, err := s.Settings.GitHub(ctx)
	if host, invalid := github.New(github.Config{WebURL: connection.URL}); invalid == nil &&
		host.WebURL() == user.GitHubURL {
		person.ID = user.GitHubID
		person.Login = user.Login
	}
	return person, err
}
