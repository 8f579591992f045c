package sdkserver

import "github.com/handoff/handoff/internal/fault"

// One process serves many sessions, so a bug in one request or one session must not end the process.

// catchPanic is fault.CatchPanic for a function that has a result.
func catchPanic[T any](do func() (T, error)) (result T, err error) {
	err = fault.CatchPanic(func() (err error) {
		result, err = do()
		return err
	})
	return result, err
}

// logPanic is fault.CatchPanic for background work that has no caller to return an error to.
func logPanic(do func()) {
	_ = fault.CatchPanic(func() error {
		do()
		return nil
	})
}
