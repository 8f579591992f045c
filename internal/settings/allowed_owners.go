package settings

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

// SaveAllowedOwners stores the accounts whose installations of the App count, by their names in lower case. A name that
// stays on the list still stands for the same account.
func (s *Settings) SaveAllowedOwners(ctx context.Context, owners []string) error {
	return store.ChangeSetting(ctx, s.Store, gitHubSetting, func(stored *GitHub) error {
		stored.Owners = owners
		maps.DeleteFunc(stored.OwnerIDs, func(name string, _ int64) bool { return !slices.Contains(owners, name) })
		return nil
	})
}

// AllowsOwner reports whether an account's installation of the App counts. A listed name stands for the first account
// that is seen to have installed the App under it. So that account may be renamed, and whoever then takes the name
// gains nothing.
func (s *Settings) AllowsOwner(ctx context.Context, owner github.User) (bool, error) {
	connection, err := s.GitHub(ctx)
	if err != nil || len(connection.Owners) == 0 {
		return err == nil, err
	}
	ids := connection.OwnerIDs
	name := strings.ToLower(owner.Login)
	if connection.awaitsOwnerID(name) && owner.ID != 0 {
		err := store.ChangeSetting(audit.By(ctx, audit.Handoff), s.Store, gitHubSetting, func(stored *GitHub) error {
			if stored.awaitsOwnerID(name) {
				learned := map[string]int64{name: owner.ID}
				maps.Copy(learned, stored.OwnerIDs)
				stored.OwnerIDs = learned
			}
			ids = stored.OwnerIDs
			return nil
		})
		if err != nil {
			return false, fmt.Errorf("storing the ID of the owner %s: %w", name, err)
		}
	}
	return slices.Contains(slices.Collect(maps.Values(ids)), owner.ID), nil
}

func (g GitHub) awaitsOwnerID(name string) bool {
	return slices.Contains(g.Owners, name) && g.OwnerIDs[name] == 0
}
