package api

import (
	"context"
	"log/slog"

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

// withSuggestions adds the images and the checks that a repository that was just enabled lacks. A slow or failed fetch
// only leaves them out, because enabling has already succeeded.
func (h *handlers) withSuggestions(ctx context.Context, repo repository) repository {
	repo.SuggestedImages, _ = h.offerImage(ctx, repo.Name)
	if len(repo.Checks) > 0 {
		return repo
	}
	found, err := h.repositories.SuggestChecks(ctx, repo.Name)
	if err != nil {
		slog.Warn("suggesting checks failed", "repo", repo.Name, "error", err)
		return repo
	}
	repo.SuggestedChecks = httpx.ListOf(found, suggestionOf)
	return repo
}
