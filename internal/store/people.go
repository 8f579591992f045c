package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

// Role is what a person may do in a repository. Each role includes the lower ones. The numbers are a storage format.
type Role int

// The roles.
const (
	NoRole Role = iota
	Reader
	Writer
	RepositoryAdmin
)

var roleNames = []string{"none", "read", "write", "admin"}

func (r Role) String() string { return roleNames[r] }

// RoleNamed returns the role with a name, or NoRole.
func RoleNamed(name string) Role { return Role(max(0, slices.Index(roleNames, name))) }

// Grants holds one person's roles on plain git repositories, by name in lower case.
type Grants map[string]Role

// On returns the role on a repository.
func (g Grants) On(repo string) Role { return g[repoKey(repo)] }

type grantRow struct {
	UserID  int64
	RepoKey string
	Role    int
}

func (grantRow) TableName() string { return "grants" }

// Users returns everyone, oldest account first.
func (s *Store) Users(ctx context.Context) ([]User, error) {
	return gorm.G[User](s.reader).Order("id").Find(ctx)
}

// User returns one person.
func (s *Store) User(ctx context.Context, id int64) (user User, err error) {
	err = found(s.read(ctx).Take(&user, "id = ?", id).Error)
	if err != nil {
		err = fmt.Errorf("the person %d: %w", id, err)
	}
	return user, err
}

// UserOf returns the account of someone whom a task records.
func (s *Store) UserOf(ctx context.Context, person task.Person) (user User, err error) {
	if person.Login == "" {
		return s.User(ctx, person.ID)
	}
	// If two GitHub hosts have used the ID, the newer account is the one on the host that is connected now.
	err = s.read(ctx).Last(&user, "github_id = ?", person.ID).Error
	return user, found(err)
}

// AddUser stores a new person with their roles.
func (s *Store) AddUser(ctx context.Context, user User, grants Grants) (User, error) {
	err := s.write(ctx, func(tx *transaction) error {
		if err := tx.Create(&user).Error; err != nil {
			return err
		}
		tx.audit("person.invited", Instance, accessOf(user, grants))
		return tx.setGrants(user.ID, grants)
	})
	return user, err
}

// SaveGitHubUser adds the person with that GitHub account, or brings their login, name and address up to date.
func (s *Store) SaveGitHubUser(ctx context.Context, given User) (user User, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		if err := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(new(given)).Error; err != nil {
			return err
		}
		account := tx.Where("github_url = ? AND github_id = ?", given.GitHubURL, given.GitHubID)
		if err := account.Take(&user).Error; err != nil {
			return err
		}
		user.Login = given.Login
		user.Name = given.Name
		user.Email = given.Email
		return tx.Select("login", "name", "email").Updates(&user).Error
	})
	return user, err
}

// SetAccess replaces whether a person is an admin, and their roles.
func (s *Store) SetAccess(ctx context.Context, id int64, isAdmin bool, grants Grants) error {
	return s.write(ctx, func(tx *transaction) error {
		if err := touched(tx.Model(&User{}).Where("id = ?", id).Update("is_admin", isAdmin), ErrNotFound); err != nil {
			return err
		}
		var user User
		if err := tx.Take(&user, "id = ?", id).Error; err != nil {
			return err
		}
		tx.audit("person.access_changed", Instance, accessOf(user, grants))
		return tx.setGrants(id, grants)
	})
}

func (u User) label() string { return fmt.Sprintf("%s (person %d)", u.Name, u.ID) }

// accessOf describes a person's rights for the audit log.
func accessOf(user User, grants Grants) string {
	access := user.label()
	if user.IsAdmin {
		access += ", admin of Handoff"
	}
	for _, repo := range slices.Sorted(maps.Keys(grants)) {
		access += fmt.Sprintf(", %s in %s", grants[repo], repo)
	}
	return access
}

func (tx *transaction) setGrants(userID int64, grants Grants) error {
	if err := tx.Delete(&grantRow{}, "user_id = ?", userID).Error; err != nil {
		return err
	}
	for repo, role := range grants {
		if err := tx.Create(&grantRow{userID, repoKey(repo), int(role)}).Error; err != nil {
			return err
		}
	}
	return nil
}

// Grants returns a person's roles on plain git repositories.
func (s *Store) Grants(ctx context.Context, userID int64) (Grants, error) {
	rows, err := gorm.G[grantRow](s.reader).Where("user_id = ?", userID).Find(ctx)
	grants := Grants{}
	for _, row := range rows {
		grants[row.RepoKey] = Role(row.Role)
	}
	return grants, err
}

// RemoveUser deletes a person with their roles, links, sessions and API tokens. Their tasks stay.
func (s *Store) RemoveUser(ctx context.Context, id int64) error {
	return s.write(ctx, func(tx *transaction) error {
		var user User
		if err := found(tx.Take(&user, "id = ?", id).Error); err != nil {
			return err
		}
		tx.audit("person.removed", Instance, user.label())
		for _, owned := range []any{&tokenRow{}, &grantRow{}} {
			if err := tx.Delete(owned, "user_id = ?", id).Error; err != nil {
				return err
			}
		}
		return touched(tx.Delete(&User{}, "id = ?", id), ErrNotFound)
	})
}
