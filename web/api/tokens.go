package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

type apiToken struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	UsedAt    time.Time `json:"last_used_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Token     string    `json:"token,omitempty" doc:"Given only when the token is created"`
}

func apiTokenOf(t store.APIToken) apiToken {
	return apiToken{
		ID: t.ID, Name: t.Name, CreatedAt: t.IssuedAt.UTC(), UsedAt: t.UsedAt.UTC(), ExpiresAt: t.ExpiresAt.UTC(),
	}
}

type tokenList struct {
	Tokens []apiToken `json:"tokens"`
}

type newToken struct {
	Name string `json:"name"`
	Days *int   `json:"expires_in_days,omitempty" doc:"90 by default, and 0 for never. Never after the calling token"`
}

type tokenPath struct {
	ID string `path:"token"`
}

func (h *handlers) routeTokenAPI(api huma.API) {
	register(api, operation("GET /api/tokens", httpx.SignedIn, http.StatusOK, "List your API tokens"),
		func(ctx context.Context, _ *struct{}) (tokenList, error) {
			tokens, err := h.store.APITokens(ctx, httpx.VisitorIn(ctx).ID)
			return tokenList{httpx.ListOf(tokens, apiTokenOf)}, err
		})
	register(api, operation("POST /api/tokens", httpx.SignedIn, http.StatusCreated, "Create an API token"),
		h.createToken)
	huma.Register(api,
		operation("DELETE /api/tokens/{token}", httpx.SignedIn, http.StatusNoContent, "Revoke an API token"),
		func(ctx context.Context, in *tokenPath) (*struct{}, error) {
			return nil, h.accounts.RevokeAPIToken(ctx, httpx.VisitorIn(ctx).User, in.ID)
		})
}

func (h *handlers) createToken(ctx context.Context, in *struct{ Body newToken }) (apiToken, error) {
	visitor := httpx.VisitorIn(ctx)
	wanted := access.NewToken{Name: in.Body.Name, Days: access.DefaultTokenDays, NotAfter: visitor.TokenExpires}
	if in.Body.Days != nil {
		wanted.Days = *in.Body.Days
	}
	secret, stored, err := h.accounts.CreateAPIToken(ctx, visitor.User, wanted)
	created := apiTokenOf(stored)
	created.Token = secret
	return created, err
}
