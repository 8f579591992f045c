package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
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

// Invite adds a person, and returns them and the link that signs them in, once.
func (s *People) Invite(ctx context.Context, in Invitation) (store.User, string, error) {
	email := cmp.Or(untrusted.Pasted(in.Email), access.NoEmail)
	user, err := access.WithProfile(store.User{IsAdmin: in.IsAdmin}, in.Name, email)
	if err == nil {
		err = s.checkInvitation(ctx, user, in.Grants)
	}
	if err == nil {
		user, err = s.Store.AddUser(ctx, user, in.Grants)
	}
	if err != nil {
		return user, "", err
	}
	link, err := s.Accounts.LinkFor(ctx, user, InvitationLife)
	return user, link, err
}

func (s *People) checkInvitation(ctx context.Context, user store.User, grants store.Grants) error {
	if err := s.checkGrants(ctx, grants); err != nil {
		return err
	}
	if len(grants) == 0 && !user.IsAdmin {
		return refuse.Input("", "Give the person a role on at least one repository, or make them an admin of Handoff.")
	}
	known, err := s.Store.Users(ctx)
	// With two accounts, a person would stay signed in after one of them was removed.
	isSame := func(other store.User) bool {
		return other.Invited() && strings.EqualFold(other.Email, user.Email) &&
			(user.Email != access.NoEmail || strings.EqualFold(other.Name, user.Name))
	}
	if i := slices.IndexFunc(known, isSame); i >= 0 {
		return refuse.Conflict("%s already has an account. Make a new link for them, or if this is someone else, "+
			"give another email address.", known[i].Name)
	}
	return err
}

// InviteAgain returns a new link for an invited person, whose earlier links stop working.
func (s *People) InviteAgain(ctx context.Context, id int64) (string, error) {
	user, err := s.changeablePerson(ctx, id)
	if err != nil {
		return "", err
	}
	if !user.Invited() {
		return "", refuse.Input("", "%s signs in with GitHub or OpenID Connect, and needs no link.", user.Name)
	}
	if user.IsHeld {
		return "", refuse.Conflict("%s is on hold since the restore. Confirm the people first.", user.Name)
	}
	if err := s.Store.SpendTokensOf(ctx, user.ID, store.SignInLink); err != nil {
		return "", err
	}
	return s.Accounts.LinkFor(ctx, user, InvitationLife)
}

// SetAccess replaces whether a person is an admin, and their roles on plain git repositories.
func (s *People) SetAccess(ctx context.Context, id int64, isAdmin bool, grants store.Grants) error {
	user, err := s.changeablePerson(ctx, id)
	if err != nil {
		return err
	}
	if user.Subject != "" {
		return refuse.Input("", "%s has the roles of their groups. Change those in the sign-in settings.", user.Name)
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

// ConfirmRestored ends the hold that a restore has put on people. It keeps or ends the backup's sessions, links and
// API tokens.
func (s *People) ConfirmRestored(ctx context.Context, keepTokens bool) error {
	err := s.Store.ConfirmAccess(ctx, keepTokens)
	if errors.Is(err, store.ErrNothingHeld) {
		return refuse.Conflict("Nothing is on hold, so no token was kept or ended. " +
			"The audit log shows any earlier confirmation.")
	}
	return err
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
		if _, err := s.plainRepository(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *People) plainRepository(ctx context.Context, name string) (store.Repository, error) {
	repo, err := s.Store.Repository(ctx, name)
	if errors.Is(err, store.ErrNotFound) || err == nil && repo.OnGitHub() {
		return repo, refuse.Input("",
			"%q is not a plain git repository. On GitHub, a role comes from the permission there.",
			untrusted.Line(name, 100))
	}
	return repo, err
}

// Person is someone who can sign in, with their roles in plain git repositories by name.
type Person struct {
	store.User
	// BuiltIn marks the built-in admin, who cannot be changed or removed.
	BuiltIn bool
	Roles   map[string]store.Role
}

// List returns everyone, oldest account first.
func (s *People) List(ctx context.Context) ([]Person, error) {
	users, usersErr := s.Store.Users(ctx)
	repos, reposErr := s.Store.Repositories(ctx)
	if err := errors.Join(usersErr, reposErr); err != nil {
		return nil, err
	}
	repos = slices.DeleteFunc(repos, store.Repository.OnGitHub)
	people := make([]Person, len(users))
	for i, user := range users {
		roleIn, err := s.Access.PlainGitRoles(ctx, user)
		if err != nil {
			return nil, err
		}
		people[i] = Person{User: user, BuiltIn: i == 0, Roles: map[string]store.Role{}}
		for _, repo := range repos {
			if role := roleIn(repo); role != store.NoRole {
				people[i].Roles[repo.Name] = role
			}
		}
	}
	return people, nil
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
