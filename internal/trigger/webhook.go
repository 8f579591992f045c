package trigger

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

// RunWebhook acts on a stored delivery.
func (r *Reconciler) RunWebhook(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var hint github.Hint
	if err := json.Unmarshal([]byte(lease.Payload), &hint); err != nil {
		return 0, err
	}
	return 0, errors.Join(r.ForgetAfter(ctx, hint), r.FollowHint(ctx, hint))
}
