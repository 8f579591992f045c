package settings

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/images"
)

// Masker returns a function that hides every credential and secret that work on the repository involves.
func (s *Settings) Masker(ctx context.Context, repo store.Repository) (func(string) string, error) {
	secrets, err := s.Secrets(ctx, repo)
	return secret.Masker(secrets...), err
}

// Secrets returns the texts that Masker hides. It leaves out a stored value that the default branch, or one of the
// commits, already has as ordinary text.
func (s *Settings) Secrets(ctx context.Context, repo store.Repository, commits ...string) ([]string, error) {
	values, err := s.OfferedValues(ctx, repo.Scope())
	if err != nil {
		return nil, fmt.Errorf("reading the secrets: %w", err)
	}
	values = slices.DeleteFunc(values, func(value store.Value) bool {
		return value.Secret && s.IsPublished(ctx, repo, value.Text, commits...)
	})
	return s.secretsAmong(ctx, values, repo)
}

// InstanceMasker is Masker for every organization and repository at once.
func (s *Settings) InstanceMasker(ctx context.Context) (func(string) string, error) {
	values, err := s.Store.AllValues(ctx)
	if err != nil {
		return nil, err
	}
	repos, err := s.Store.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	for i, repo := range repos {
		// The list has no credentials, and only a repository with plain git or its own image has any to load.
		if !repo.OnGitHub() || repo.Image != "" && repo.Image != images.Worker {
			repos[i], err = s.Store.Repository(ctx, repo.Name)
			if err != nil {
				return nil, err
			}
		}
	}
	secrets, err := s.secretsAmong(ctx, values, repos...)
	return secret.Masker(secrets...), err
}

// secretsAmong returns the instance's own credentials, the secrets among the values, and the repositories' credentials.
func (s *Settings) secretsAmong(
	ctx context.Context, values []store.Value, repos ...store.Repository,
) ([]string, error) {
	connection, err := s.GitHub(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the GitHub settings: %w", err)
	}
	models, err := s.Models(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the model settings: %w", err)
	}
	stored, err := s.Store.Images(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the registries' logins: %w", err)
	}
	secrets := []string{connection.Token, connection.WebhookSecret}
	for _, login := range stored.Logins {
		secrets = append(secrets, secret.Likely(login.Password)...)
	}
	if app := connection.App; app != nil {
		secrets = append(secrets, app.PrivateKey, strings.TrimSpace(app.PrivateKey), app.ClientSecret,
			app.WebhookSecret)
	}
	for _, m := range models {
		secrets = append(secrets, m.Secrets()...)
	}
	for _, repo := range repos {
		secrets = append(secrets, repo.Credential.Token, repo.Credential.DeployKey)
		secrets = append(secrets, secret.Likely(repo.Credential.Image.Password)...)
	}
	for _, value := range values {
		if value.Secret {
			secrets = append(secrets, value.Text, strings.TrimSpace(value.Text))
		}
	}
	return secrets, nil
}
