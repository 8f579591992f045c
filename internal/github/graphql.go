package github

import (
	"context"
	"errors"
	"net/http"

	"github.com/handoff/handoff/internal/fault"
)

var errQueryRefused = errors.New("GitHub refused")

// graphQL sends a query or a mutation, and decodes its data into result. The caller classifies the error.
func (r repoClient) graphQL(ctx context.Context, query string, variables map[string]string, result any) error {
	response := struct {
		Data   any
		Errors []struct{ Type, Message string }
	}{Data: result}
	request := map[string]any{"query": query, "variables": variables}
	_, err := call(ctx, r.api, http.MethodPost, graphQLURL(r.root), request, &response)
	if err != nil || len(response.Errors) == 0 {
		return err
	}
	// GraphQL errors come with status 200.
	failure := response.Errors[0]
	if failure.Type == "RATE_LIMITED" || failure.Type == "RATE_LIMIT" {
		return fault.Limited(defaultLimitWait, "%s", r.redact(failure.Message))
	}
	return fault.Permanent("", "%w: %s", errQueryRefused, r.redact(failure.Message))
}
