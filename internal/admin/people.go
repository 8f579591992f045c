package admin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// InvitationLife is how long an invitation's link works.
const InvitationLife = 7 * 24 * time.Hour

// Invitation names a new person. Email may be empty.
type Invitation struct {
	Name, Email string
	IsAdmin     bool
	Grants      store.Grants
}

// Invite adds a person, and returns the link that signs them in, once.
func (s *People) Invite(ctx context.Context, in Invitation) (string, error) {
	email := cmp.Or(untrusted.Pasted(in.Email), "person@handoff.invalid")
	user, err := access.WithProfile(store.User{IsAdmin: in.IsAdmin}, in.Name, email)
	if err != nil {
		return "", err
	}
	if err := s.checkGrants(ctx, in.Grants); err != nil {
		return "", err
	}
	if len(in.Grants) == 0 && !in.IsAdmin {
		return "", refuse.Input("", "Give the person a role on at least one repository.")
	}
	user, err = s.Store.AddUser(ctx, user, in.Grants)
	if err != nil {
		return "", err
	}
	return s.Accounts.LinkFor(ctx, user, InvitationLife)
}

// InviteAgain returns a new link for an invited person, whose earlier links stop working.
func (s *People) InviteAgain(ctx context.Context, id int64) (string, error) {
	user, err := s.changeablePerson(ctx, id)
	if err != nil {
		return "", err
	}
	if user.GitHubID != 0 {
		return "", refuse.Input("", "%s signs in with GitHub, and needs no link.", user.Name)
	}
	if err := s.Store.SpendTokensOf(ctx, user.ID, store.SignInLink); err != nil {
		return "", err
	}
	return s.Accounts.LinkFor(ctx, user, InvitationLife)
}

// SetAccess replaces whether a person is an admin, and their roles on plain git repositories.
func (s *People) SetAccess(ctx context.Context, id int64, isAdmin bool, grants store.Grants) error {
	if _, err := s.changeablePerson(ctx, id); err != nil {
		return err
	}
	if err := s.checkGrants(ctx, grants); err != nil {
		return err
	}
	return s.Store.SetAccess(ctx, id, isAdmin, grants)
}

// RemovePerson ends a person's sessions, tokens, roles, claims and approvals. Their tasks stay.
func (s *People) RemovePerson(ctx context.Context, id int64) error {
	user, err := s.changeablePerson(ctx, id)
	if err != nil {
		return err
	}
	if err := s.Store.RemoveUser(ctx, id); err != nil {
		return err
	}
	return s.leaveOpenTasks(context.WithoutCancel(ctx), user)
}

// changeablePerson returns any person but the built-in admin, whom `handoff login-link` and HANDOFF_ADMIN_TOKEN sign in
// as.
func (s *People) changeablePerson(ctx context.Context, id int64) (store.User, error) {
	first, err := s.Store.FirstAdmin(ctx)
	if err != nil {
		return first, err
	}
	if id == first.ID {
		return first, refuse.Input("", "The built-in admin cannot be changed or removed.")
	}
	return s.Store.User(ctx, id)
}

func (s *People) checkGrants(ctx context.Context, grants store.Grants) error {
	for name := range grants {
		repo, err := s.Store.Repository(ctx, name)
		if errors.Is(err, store.ErrNotFound) || err == nil && repo.OnGitHub() {
			return refuse.Input("",
				"%q is not a plain git repository. On GitHub, a role comes from the permission there.",
				untrusted.Line(name, 100))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leaveOpenTasks releases a removed person's claims and withdraws their approvals.
func (s *People) leaveOpenTasks(ctx context.Context, user store.User) error {
	person, err := s.Access.PersonOf(ctx, user)
	if err != nil {
		return err
	}
	open, err := s.Store.Tasks(ctx, store.TaskFilter{Phases: task.OpenPhases})
	for _, t := range open {
		if _, approved := t.ApprovalBy(person); !approved && !t.Claimant.Is(person) {
			continue
		}
		for _, fact := range []task.Fact{task.Released{By: person}, task.ApprovalWithdrawn{Of: person}} {
			if _, failure := s.Store.Apply(ctx, t.ID, fact); !errors.Is(failure, task.ErrStale) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}
