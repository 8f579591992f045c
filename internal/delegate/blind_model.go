package delegate

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/task"
)

// WhyImagesGoUnseen returns the warning for someone who sends images to a task whose model cannot see, or "" if it can.
func (s *Tasks) WhyImagesGoUnseen(ctx context.Context, t task.Task) string {
	chosen, err := s.Settings.Model(ctx, t.Model)
	if err != nil || chosen.SeesImages() { // The task itself says so if it has no model.
		return ""
	}
	return fmt.Sprintf("The model %s cannot see images. Describe them in words, or start a task with another model.",
		chosen.Name())
}
