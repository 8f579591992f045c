package api

import (
	"context"
	"log/slog"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/web/internal/httpx"
)

type suggestedCheck struct {
	Name   string `json:"name"`
	Run    string `json:"run"`
	Source string `json:"source" doc:"The file that points to it"`
}

type suggestedChecks struct {
	Checks []suggestedCheck `json:"suggested_checks"`
}

func (h *handlers) suggestChecks(ctx context.Context, in *RepositoryPath) (suggestedChecks, error) {
	found, err := h.repositories.SuggestChecks(ctx, in.name())
	return suggestedChecks{httpx.ListOf(found, suggestionOf)}, err
}

func suggestionOf(s evidence.Suggestion) suggestedCheck {
	return suggestedCheck{s.Name, s.Run, s.Source}
}

// withSuggestions adds suggested checks to a repository that was just enabled and has none. A slow or failed fetch only
// leaves them out, because enabling has already succeeded.
func (h *handlers) withSuggestions(ctx context.Context, repo repository) repository {
	if len(repo.Checks) > 0 {
		return repo
	}
	ctx, cancel := context.WithTimeout(ctx, admin.SuggestionWait)
	defer cancel()
	found, err := h.repositories.SuggestChecks(ctx, repo.Name)
	if err != nil {
		slog.Warn("suggesting checks failed", "repo", repo.Name, "error", err)
		return repo
	}
	repo.SuggestedChecks = httpx.ListOf(found, suggestionOf)
	return repo
}
