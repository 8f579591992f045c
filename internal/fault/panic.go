package fault

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// CatchPanic runs do and returns its panic, if it has one, as an error. A goroutine that serves one task or one
// request calls it so that a bug there does not end the whole process.
func CatchPanic(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("recovered from a panic", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return do()
}
