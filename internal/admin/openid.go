package admin

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/access/openid"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxGroupRoles = 1000
	// HandoffAdmin is the role of a group whose members are admins of Handoff.
	HandoffAdmin = "handoff-admin"
)

// Provider is an OpenID Connect provider, as an admin describes it.
type Provider struct {
	Issuer       string `json:"issuer" doc:"Such as https://login.example.com/realms/acme"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret,omitempty" writeOnly:"true" doc:"Kept if left out, for the same client"`
	Label        string `json:"label,omitempty" doc:"The provider's name on the sign-in page"`
	GroupsClaim  string `json:"groups_claim,omitempty" doc:"The claim that lists a person's groups; by default, groups"`
}

// GroupRole gives a role to the members of one of the provider's groups.
type GroupRole struct {
	Group      string `json:"group"`
	Role       string `json:"role" enum:"read,write,admin,handoff-admin"`
	Repository string `json:"repository,omitempty" doc:"A plain git repository. If left out, every one"`
}

// SaveProvider checks that a provider answers, and stores it.
func (s *People) SaveProvider(ctx context.Context, in Provider) error {
	wanted := store.OpenID{
		Issuer:       strings.TrimSuffix(untrusted.Pasted(in.Issuer), "/.well-known/openid-configuration"),
		ClientID:     untrusted.Line(in.ClientID, 500),
		ClientSecret: untrusted.Pasted(in.ClientSecret),
		GroupsClaim:  cmp.Or(untrusted.Line(in.GroupsClaim, 200), "groups"),
	}
	issuer, err := url.Parse(wanted.Issuer)
	if err != nil || issuer.Hostname() == "" || issuer.User != nil ||
		issuer.Scheme != "https" && (issuer.Scheme != "http" || !untrusted.IsLoopback(issuer.Hostname())) {
		return refuse.Input("issuer", "Enter the provider's issuer, which is an https:// address.")
	}
	if wanted.ClientID == "" {
		return refuse.Input("client_id", "Enter the ID that the provider gave to Handoff's client.")
	}
	wanted.Label = cmp.Or(untrusted.Line(in.Label, 40), issuer.Hostname())
	if _, err := openid.Discover(ctx, wanted, s.Accounts.OpenIDCallback()); err != nil {
		return refuse.Input("issuer", "Handoff found no provider there (%s). The issuer is the address that has "+
			"/.well-known/openid-configuration below it.", untrusted.Line(err.Error(), 300))
	}
	return s.Store.ChangeOpenID(ctx, func(stored *store.OpenID) error {
		// The secret is never sent to another provider, whose groups of the same names would be other people too.
		if stored.Issuer == wanted.Issuer {
			wanted.Groups = stored.Groups
			if stored.ClientID == wanted.ClientID {
				wanted.ClientSecret = cmp.Or(wanted.ClientSecret, stored.ClientSecret)
			}
		}
		*stored = wanted
		return nil
	})
}

// RemoveProvider ends sign-in by OpenID Connect, and with it the access of everyone who used it.
func (s *People) RemoveProvider(ctx context.Context) error {
	return s.Store.ChangeOpenID(ctx, func(stored *store.OpenID) error {
		*stored = store.OpenID{}
		return nil
	})
}

// Provider returns the provider without its secret, and the roles of its groups in the repositories that exist.
func (s *People) Provider(ctx context.Context) (Provider, []GroupRole, error) {
	stored, storedErr := s.Store.OpenID(ctx)
	repos, reposErr := s.Store.Repositories(ctx)
	names := map[int64]string{0: ""}
	for _, repo := range repos {
		names[repo.ID] = repo.Name
	}
	roles := []GroupRole{}
	for _, entry := range stored.Groups {
		name, exists := names[entry.RepositoryID]
		if entry.IsAdmin {
			roles = append(roles, GroupRole{Group: entry.Group, Role: HandoffAdmin})
		} else if exists {
			roles = append(roles, GroupRole{Group: entry.Group, Role: entry.Role.String(), Repository: name})
		}
	}
	provider := Provider{
		Issuer: stored.Issuer, ClientID: stored.ClientID, Label: stored.Label, GroupsClaim: stored.GroupsClaim,
	}
	return provider, roles, errors.Join(storedErr, reposErr)
}

// GiveGroupRole adds a group's role, in place of any that the group had in the same repository.
func (s *People) GiveGroupRole(ctx context.Context, in GroupRole) error {
	return s.changeGroupRole(ctx, in, true)
}

// TakeGroupRole removes a group's role, if it has it.
func (s *People) TakeGroupRole(ctx context.Context, in GroupRole) error {
	return s.changeGroupRole(ctx, in, false)
}

func (s *People) changeGroupRole(ctx context.Context, in GroupRole, gives bool) error {
	entry, err := s.groupRoleOf(ctx, in)
	if err != nil {
		return err
	}
	return s.Store.ChangeOpenID(ctx, func(stored *store.OpenID) error {
		if stored.Issuer == "" {
			return refuse.Conflict("No OpenID Connect provider is set up. Add one first.")
		}
		stored.Groups = slices.DeleteFunc(stored.Groups, func(other store.GroupRole) bool {
			return other.Group == entry.Group && other.IsAdmin == entry.IsAdmin &&
				other.RepositoryID == entry.RepositoryID
		})
		if gives {
			stored.Groups = append(stored.Groups, entry)
		}
		if len(stored.Groups) > maxGroupRoles {
			return refuse.Input("", "Groups can have %d roles in all. Remove one first.", maxGroupRoles)
		}
		return nil
	})
}

func (s *People) groupRoleOf(ctx context.Context, in GroupRole) (store.GroupRole, error) {
	entry := store.GroupRole{
		Group: untrusted.Pasted(in.Group), IsAdmin: in.Role == HandoffAdmin, Role: store.RoleNamed(in.Role),
	}
	switch {
	case !access.IsGroupName(entry.Group):
		return entry, refuse.Input("group", "Enter the group's name or ID, exactly as the provider sends it.")
	case entry.IsAdmin && in.Repository != "":
		return entry, refuse.Input("repository", "An admin of Handoff is one in every repository, so choose none.")
	case !entry.IsAdmin && entry.Role == store.NoRole:
		return entry, refuse.Input("role", "Choose read, write, admin or %s.", HandoffAdmin)
	case in.Repository == "":
		return entry, nil
	}
	repo, err := s.plainRepository(ctx, in.Repository)
	entry.RepositoryID = repo.ID
	return entry, err
}
