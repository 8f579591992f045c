package session

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// flagDenial flags a denied tool call for reviewers. It is safe to call from any goroutine.
func (c configurer) flagDenial(ctx context.Context, call model.ToolCall, reason string) {
	var arguments struct{ Command, Path string }
	_ = json.Unmarshal(call.Arguments, &arguments) // Other tools are flagged by name alone.
	shown := func(text string) string { return c.session.mask(untrusted.Visible(c.session.mask(text))) }
	_, err := c.session.lease.Apply(ctx, task.CallRefused{
		Tool: untrusted.Line(call.Name, 100), Reason: untrusted.Line(shown(reason), maxReasonLength),
		Call: untrusted.Clip(shown(cmp.Or(arguments.Command, arguments.Path)), maxCommandBytes),
	})
	if err != nil && ctx.Err() == nil && !store.Superseded(err) {
		slog.Warn("flagging a denied call failed", "task", c.session.lease.Subject, "error", err)
	}
}
