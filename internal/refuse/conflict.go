package refuse

import (
	"fmt"

	"github.com/handoff/handoff/internal/task"
)

// ConflictError refuses a request that does not fit the current state of a task. It wraps task.ErrStale.
type ConflictError struct{ Message string }

func (e *ConflictError) Error() string { return e.Message }

func (*ConflictError) Unwrap() error { return task.ErrStale }

// Conflict returns a *ConflictError. The message says, in whole sentences, what the state is and what to do.
func Conflict(format string, args ...any) error {
	return &ConflictError{Message: fmt.Sprintf(format, args...)}
}

const (
	adviceWhileRunning = "Wait until it has finished, or stop it first."
	adviceWhileIdle    = "Nothing is running. Send it a message to resume it, or close it."
	adviceWhenOver     = "For more work, submit a new task."
)

// phases has the words that follow "This task" in each phase, and what a person can do there.
var phases = map[task.Phase]struct{ state, advice string }{
	task.Queued:         {"is still queued", adviceWhileRunning},
	task.Preparing:      {"is still being prepared", adviceWhileRunning},
	task.Working:        {"is still working", adviceWhileRunning},
	task.Checking:       {"is still being checked", adviceWhileRunning},
	task.WaitingForUser: {"is waiting for an answer or an approval", "Respond on its page, or stop it first."},
	task.InReview:       {"is in review", "The agent has finished. Review it, send it a message, or close it."},
	task.NeedsHuman:     {"is waiting for a person's help", adviceWhileIdle},
	task.Stopped:        {"is already stopped", adviceWhileIdle},
	task.Merged:         {"is merged", adviceWhenOver},
	task.Closed:         {"is closed", "For more work, reopen it or submit a new task."},
}

// InPhase refuses an action that a task's phase rules out. The action follows "it cannot", as in "be stopped".
func InPhase(phase task.Phase, action string) error {
	return Conflict("This task %s, so it cannot %s. %s", phases[phase].state, action, phases[phase].advice)
}

// Lacks refuses an action for which the task lacks something, such as "conflicts to resolve". It names the phase too,
// because the person has usually acted on a page that was out of date.
func Lacks(phase task.Phase, what, advice string) error {
	return Conflict("This task %s, and has no %s. %s", phases[phase].state, what, advice)
}
