// Package audit defines the record of who did what, and the hash chain that reveals any tampering. It does no I/O.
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

// Handoff is the actor for changes that no person caused.
var Handoff = Actor{Name: "Handoff"}

type actorKey struct{}

// By returns a context under which the store attributes its writes to the actor.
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
