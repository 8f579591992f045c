package branch

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// generatedFiles reads linguist-generated from the pinned default branch, so the agent cannot fold its own work away.
func (b *Branch) generatedFiles(ctx context.Context, t task.Task, paths []string) (store.GeneratedFiles, error) {
	generated := store.GeneratedFiles{}
	if len(t.Pins) == 0 || len(paths) == 0 {
		return generated, nil
	}
	pin := t.Pins[0]
	remote, err := b.settings.Remote(ctx, b.Repo)
	if err != nil {
		return generated, err
	}
	if err := b.Mirror.Ensure(ctx, remote, pin.Ref, pin.SHA); err != nil {
		return generated, err
	}
	values, err := b.Mirror.Attribute(ctx, pin.SHA, "linguist-generated", paths)
	for path, value := range values {
		generated[path] = value != "unset" && value != "false"
	}
	return generated, err
}
