package session

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/workspace/git"
)

func TestOnlyATurnThatWasTooLargeGetsAdviceOnLargeFiles(t *testing.T) {
	advise := func(cause error) string { return unsavedAdvice(fmt.Errorf("%w: %w", errUnsaved, cause), cause) }
	for _, cause := range []error{git.ErrTooLarge, errTooManyLargeFiles, syscall.ENOSPC} {
		assert.Contains(t, advise(cause), ".gitignore")
	}
	assert.Equal(t, "Your last turn was undone, because git is gone.", advise(errors.New("git is gone")))
}
