package admin

import (
	"context"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/untrusted"
)

// checkReviewModel refuses a name that no model has. The second opinion would otherwise fail on every task.
func (s *Repositories) checkReviewModel(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	_, err := s.Settings.Model(ctx, name)
	if err != nil && fault.Of(err).Fix != "" {
		return refuse.Input("review_model", "%s", untrusted.Sentence(fault.Explain(err)))
	}
	return err
}
