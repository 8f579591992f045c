package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/web/internal/httpx"
)

//nolint:lll // A struct tag cannot be split.
type policyChange struct {
	Agent           *string         `json:"agent,omitempty" doc:"enabled, disabled, or empty to leave it to the other levels"`
	MCP             *string         `json:"mcp,omitempty" doc:"enabled, disabled, or empty to leave it to the other levels"`
	Memory          *string         `json:"memory,omitempty" doc:"enabled, disabled, or empty to leave it to the other levels"`
	RegistryOnly    *bool           `json:"registry_only,omitempty"`
	RegistryURL     *string         `json:"registry_url,omitempty" doc:"Empty for that of the level above, or else Handoff's catalogue"`
	ManagedSettings json.RawMessage `json:"managed_settings,omitempty" doc:"Copilot's managed-settings.json, or its text as a string; null clears it"`

	Firewall             *string   `json:"firewall,omitempty" doc:"enabled, disabled, or empty to let the levels below decide"`
	RecommendedAllowlist *string   `json:"recommended_allowlist,omitempty" doc:"enabled, disabled, or empty to let the levels below decide"`
	RepositoryRules      *string   `json:"repository_rules,omitempty" doc:"disabled sets aside the repositories' own allowlists"`
	HoldToAllowlist      *bool     `json:"hold_to_allowlist,omitempty" doc:"Holds setup steps, remote MCP servers and those with secrets to the list"`
	CustomAllowlist      *[]string `json:"custom_allowlist,omitempty" doc:"Domains and URLs, added to those of the other levels"`
}

type policyAnswer struct {
	policy.Level
	Effective []policy.Setting `json:"effective" doc:"Each value in force at this level, where it comes from and why"`
}

type serverReview struct {
	Name string `json:"name"`
	Type string `json:"type" enum:"built-in,local,http,sse"`
	policy.Decision
	Missing []string `json:"missing" doc:"The secrets and variables that it needs and the repository lacks"`
}

type serverReviewList struct {
	Servers []serverReview `json:"servers"`
}

func (h *handlers) routePolicyAPI(api huma.API, level httpx.Level) {
	get := func(ctx context.Context, in *ScopePath) (policyAnswer, error) {
		own, stack, err := h.repositories.Policy(ctx, in.scope)
		own.CustomAllowlist = httpx.OrEmpty(own.CustomAllowlist)
		own.AdminRules = httpx.OrEmpty(own.AdminRules)
		return policyAnswer{own, append(stack.Effective(), stack.EffectiveFirewall()...)}, err
	}
	register(api, scopedOperation(level, "GET /policy", http.StatusOK, "Get the policy"), get)
	register(api, scopedOperation(level, "PUT /policy", http.StatusOK, "Change the policy"),
		func(ctx context.Context, in *struct {
			ScopePath
			Body policyChange
		}) (policyAnswer, error) {
			if err := h.repositories.SetPolicy(ctx, httpx.VisitorIn(ctx).User, in.scope, admin.PolicyChange{
				Agent:           in.Body.Agent,
				MCP:             in.Body.MCP,
				Memory:          in.Body.Memory,
				RegistryOnly:    in.Body.RegistryOnly,
				RegistryURL:     in.Body.RegistryURL,
				ManagedSettings: documentText(in.Body.ManagedSettings),
				FirewallChange: admin.FirewallChange{
					Firewall:             in.Body.Firewall,
					RecommendedAllowlist: in.Body.RecommendedAllowlist,
					RepositoryRules:      in.Body.RepositoryRules,
					HoldToAllowlist:      in.Body.HoldToAllowlist,
					CustomAllowlist:      in.Body.CustomAllowlist,
				},
			}); err != nil {
				return policyAnswer{}, err
			}
			return get(ctx, &in.ScopePath)
		})
}

func (h *handlers) reviewServers(ctx context.Context, in *RepositoryPath) (serverReviewList, error) {
	repo, err := h.repositories.Repository(ctx, in.name())
	if err != nil {
		return serverReviewList{}, err
	}
	reviews, err := h.repositories.ReviewServers(ctx, repo)
	return serverReviewList{httpx.ListOf(reviews, func(r admin.ServerReview) serverReview {
		return serverReview{r.Name, r.Type, r.Decision, httpx.OrEmpty(r.Missing)}
	})}, err
}
