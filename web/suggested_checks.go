package web

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const suggestedChecksRoute = "/repos/:owner/:repo/suggested-checks"

type suggestedCheck struct {
	Name   string `json:"name"`
	Run    string `json:"run"`
	Source string `json:"source" doc:"The file that points to it"`
}

type suggestedChecks struct {
	Checks []suggestedCheck `json:"suggested_checks"`
}

func (s *server) suggestChecks(ctx context.Context, in *RepositoryPath) (suggestedChecks, error) {
	found, err := s.repositories.SuggestChecks(ctx, in.name())
	return suggestedChecks{listOf(found, suggestionOf)}, err
}

func suggestionOf(s evidence.Suggestion) suggestedCheck {
	return suggestedCheck{s.Name, s.Run, s.Source}
}

// withSuggestions is for a repository that was just enabled, which neither a slow fetch nor a failed one undoes.
func (s *server) withSuggestions(ctx context.Context, repo repository) repository {
	if len(repo.Checks) > 0 {
		return repo
	}
	ctx, cancel := context.WithTimeout(ctx, admin.SuggestionWait)
	defer cancel()
	found, err := s.repositories.SuggestChecks(ctx, repo.Name)
	if err != nil {
		slog.Warn("suggesting checks failed", "repo", repo.Name, "error", err)
		return repo
	}
	repo.SuggestedChecks = listOf(found, suggestionOf)
	return repo
}

// showSuggestedChecks is the part of a repository's settings that comes from git, and so after the page.
func (s *server) showSuggestedChecks(c *gin.Context) error {
	view := struct {
		Scope         store.Scope
		CSRF, Failure string
		Suggestions   []evidence.Suggestion
	}{Scope: scopeIn(c.Param), CSRF: visitorOf(c).CSRF()}
	var err error
	view.Suggestions, err = s.repositories.SuggestChecks(c.Request.Context(), string(view.Scope))
	if err != nil {
		view.Failure = problemOf(err).Message
	}
	return s.fragment(c, http.StatusOK, "suggested-checks", view)
}

func (s *server) acceptCheck(c *gin.Context) error {
	scope := scopeIn(c.Param)
	err := s.repositories.AddCheck(c.Request.Context(), string(scope),
		task.Check{Name: c.PostForm("name"), Run: c.PostForm("run")})
	if err == nil {
		redirect(c, pagesOf(scope)+"?saved=repository")
	}
	return err
}
