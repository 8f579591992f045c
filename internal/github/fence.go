package github

import (
	"context"
	"net/http"
)

type fenceKey struct{}

// Fenced returns a context in which each write is sent only if confirm, asked just before, returns no error.
// A worker that was frozen would otherwise act on what it read before its successor wrote.
func Fenced(ctx context.Context, confirm func(context.Context) error) context.Context {
	return context.WithValue(ctx, fenceKey{}, confirm)
}

func passFence(req *http.Request) error {
	confirm, fenced := req.Context().Value(fenceKey{}).(func(context.Context) error)
	if !fenced || req.Method == http.MethodGet {
		return nil
	}
	return confirm(req.Context())
}
