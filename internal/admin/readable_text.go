package admin

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// holdsSecret reports whether mask hides anything in the checks, which readers and the audit log show.
func holdsSecret(checks []task.Check, mask func(string) string) bool {
	return slices.ContainsFunc(checks,
		func(c task.Check) bool { return mask(c.Name) != c.Name || mask(c.Run+c.SARIF) != c.Run+c.SARIF })
}

// checkCommandSecrets refuses checks and permission patterns that contain the value of a stored secret.
func (s *Repositories) checkCommandSecrets(ctx context.Context, repo store.Repository, change RepositoryChange) error {
	if change.Checks == nil && change.Allow == nil && change.Deny == nil && change.Ask == nil {
		return nil
	}
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return err
	}
	if change.Checks != nil && holdsSecret(*change.Checks, mask) {
		return refuse.Input("checks", "A check holds the value of a stored secret, which every reader could see. "+
			"Write $NAME in its place, since checks get secrets as environment variables.")
	}
	for _, patterns := range []*[]string{change.Allow, change.Deny, change.Ask} {
		if patterns != nil && slices.ContainsFunc(*patterns, func(line string) bool { return mask(line) != line }) {
			return refuse.Input("",
				"A permission pattern holds the value of a stored secret, which could be read back.")
		}
	}
	return nil
}

// checkChecksLack refuses a new secret whose value a check already shows.
func (s *Values) checkChecksLack(
	ctx context.Context, scope store.Scope, name, text string, repos []store.Repository,
) error {
	mask := secret.Masker(text)
	for _, listed := range repos {
		if !overlap(listed.Scope(), scope) || !holdsSecret(listed.Rules.Checks, mask) {
			continue
		}
		repo, err := s.Store.Repository(ctx, listed.Name) // The list has no credentials.
		if err != nil {
			return err
		}
		if !s.Settings.IsPublished(ctx, repo, text) {
			return refuse.Input("value", "A check of %s holds this value, and every reader can see it. "+
				"Write $%s in its place first, then add the secret.", repo.Name, name)
		}
	}
	return nil
}
