package github

import (
	"context"
	"net/http"
)

type fenceKey struct{}

// Fenced returns a context in which the client calls confirm just before each write, and sends the write only if
// confirm returns no error. Workers use it to confirm their lease. Otherwise a worker that was frozen, and lost its
// lease, could act on what it read before another worker took over.
func Fenced(ctx context.Context, confirm func(context.Context) error) context.Context {
	return context.WithValue(ctx, fenceKey{}, confirm)
}

// unfenced undoes Fenced, for a write that is right whoever holds the lease.
func unfenced(ctx context.Context) context.Context {
	return context.WithValue(ctx, fenceKey{}, nil)
}

// checkFence calls the confirm function that Fenced put in the request's context, if the request is a write.
func checkFence(req *http.Request) error {
	confirm, fenced := req.Context().Value(fenceKey{}).(func(context.Context) error)
	if !fenced || req.Method == http.MethodGet {
		return nil
	}
	return confirm(req.Context())
}
