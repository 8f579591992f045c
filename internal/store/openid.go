package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/audit"
)

const openIDSetting = "openid"

// OpenID is the provider that people sign in with, and the roles of its groups. Its JSON tags are a storage format.
type OpenID struct {
	// Issuer is empty if there is no provider.
	Issuer       string `json:"issuer"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	// Label is the provider's name on the sign-in page.
	Label       string      `json:"label"`
	GroupsClaim string      `json:"groups_claim"`
	Groups      []GroupRole `json:"groups"`
}

// GroupRole gives a role to the members of a group.
type GroupRole struct {
	Group string `json:"group"`
	// IsAdmin makes them admins of Handoff. Otherwise they have Role in the repository with RepositoryID, or if that is
	// zero, in every plain git repository. The ID survives a rename, and is never given to another repository.
	IsAdmin      bool  `json:"is_admin,omitempty"`
	Role         Role  `json:"role,omitempty"`
	RepositoryID int64 `json:"repository_id,omitempty"`
}

// RolesOf returns the entries that apply to a person. None does once the provider that named their groups is replaced.
func (o OpenID) RolesOf(user User) []GroupRole {
	groups := strings.Split(user.GroupNames, "\n")
	return slices.DeleteFunc(slices.Clone(o.Groups), func(entry GroupRole) bool {
		return user.Subject == "" || user.Issuer != o.Issuer || !slices.Contains(groups, entry.Group)
	})
}

// RoleIn returns the highest role that a person's groups have in a plain git repository.
func (o OpenID) RoleIn(user User, repo Repository) (role Role) {
	for _, entry := range o.RolesOf(user) {
		if entry.RepositoryID == 0 || entry.RepositoryID == repo.ID {
			role = max(role, entry.Role)
		}
	}
	return role
}

func (o OpenID) makesAdmin(user User) bool {
	return slices.ContainsFunc(o.RolesOf(user), func(entry GroupRole) bool { return entry.IsAdmin })
}

// OpenID returns the provider that people sign in with.
func (s *Store) OpenID(ctx context.Context) (provider OpenID, err error) {
	err = s.Setting(ctx, openIDSetting, &provider)
	return provider, err
}

// ChangeOpenID edits the provider. In the same transaction it works out again which of its people are admins.
func (s *Store) ChangeOpenID(ctx context.Context, change func(*OpenID) error) error {
	return changeSetting(ctx, s, openIDSetting, func(tx *transaction, provider *OpenID) error {
		if err := change(provider); err != nil {
			return err
		}
		var users []User
		if err := tx.Find(&users, "subject <> ''").Error; err != nil {
			return err
		}
		for _, user := range users {
			if err := tx.followGroups(*provider, &user); err != nil {
				return err
			}
		}
		return nil
	})
}

// SaveOpenIDUser adds the person with that subject, or brings their name, address and groups up to date. It returns
// ErrNotFound if their groups have no role. It then stores nothing of a stranger, while a known person loses access.
func (s *Store) SaveOpenIDUser(ctx context.Context, given User, refreshToken string) (user User, err error) {
	var provider OpenID
	err = s.write(ctx, func(tx *transaction) error {
		if err := s.loadSetting(tx.Clauses(forUpdate), openIDSetting, &provider); err != nil {
			return err
		}
		if len(provider.RolesOf(given)) > 0 {
			if err := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(new(given)).Error; err != nil {
				return err
			}
		}
		if err := found(tx.Take(&user, "issuer = ? AND subject = ?", given.Issuer, given.Subject).Error); err != nil {
			return err
		}
		user.Name = given.Name
		user.Email = given.Email
		user.GroupNames = given.GroupNames
		user.ConfirmedAt = tx.now.UnixMilli()
		user.RefreshToken = s.sealRefreshToken(user.ID, refreshToken)
		changed := tx.Select("name", "email", "group_names", "confirmed_at", "refresh_token")
		if err := changed.Updates(&user).Error; err != nil {
			return err
		}
		tx.actor = user.Acting(audit.ViaBrowser)
		return tx.followGroups(provider, &user)
	})
	if err == nil && len(provider.RolesOf(user)) == 0 {
		err = ErrNotFound
	}
	return user, err
}

func (tx *transaction) followGroups(provider OpenID, user *User) error {
	if user.IsAdmin == provider.makesAdmin(*user) {
		return nil
	}
	user.IsAdmin = !user.IsAdmin
	tx.audit("person.access_changed", Instance, accessOf(*user, nil)+", as their groups decide")
	return tx.Select("is_admin").Updates(user).Error
}

func openIDChanges(before, after OpenID) string {
	shown := func(provider OpenID) columns {
		fields := columns{
			"openid.issuer": provider.Issuer, "openid.client_id": provider.ClientID, "openid.label": provider.Label,
			"openid.groups_claim": provider.GroupsClaim, "client_secret": provider.ClientSecret,
		}
		for _, entry := range provider.Groups {
			switch {
			case entry.IsAdmin:
				fields["group "+entry.Group] = "admin of Handoff"
			case entry.RepositoryID == 0:
				fields["group "+entry.Group+" in every plain git repository"] = entry.Role.String()
			default:
				fields[fmt.Sprintf("group %s in repository %d", entry.Group, entry.RepositoryID)] = entry.Role.String()
			}
		}
		return fields
	}
	return audit.Changes(shown(before), shown(after), "client_secret")
}
