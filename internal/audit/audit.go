// Package audit defines the record of who did what, and the chain that shows any change to it. It does no I/O.
package audit

import (
	"context"
	"time"
)

// How an actor reached Handoff.
const (
	ViaBrowser  = "browser"
	ViaAPI      = "api"
	ViaGitHub   = "github"
	ViaSchedule = "schedule"
	ViaCommand  = "command"
)

// Actor is who caused a change. ID is a Handoff user's, or 0 for someone without an account.
type Actor struct {
	ID   int64
	Name string
	Via  string
}

// Handoff is the actor of what no person did.
var Handoff = Actor{Name: "Handoff"}

type actorKey struct{}

// By marks a context, so that what is stored under it is recorded as the actor's doing.
func By(ctx context.Context, actor Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// ActorIn returns the context's actor, or Handoff.
func ActorIn(ctx context.Context) Actor {
	if actor, ok := ctx.Value(actorKey{}).(Actor); ok {
		return actor
	}
	return Handoff
}

// Entry is one line of the log. It never holds a secret's value.
type Entry struct {
	Seq   int64
	At    time.Time
	Actor Actor
	// Action is a subject and a verb, such as "secret.set".
	Action string
	// Scope is a repository or an organization in lower case, or empty for the instance.
	Scope, TaskID, Detail string
	Hash                  string
}
