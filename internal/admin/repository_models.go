package admin

import (
	"context"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/untrusted"
)

// checkModel refuses to change a setting to a name that no model has. Every task would otherwise fail on it.
func (s *Repositories) checkModel(ctx context.Context, setting, before, name string) error {
	if name == "" || name == before {
		return nil
	}
	_, err := s.Settings.Model(ctx, name)
	if err != nil && fault.Of(err).Fix != "" {
		return refuse.Input(setting, "%s", untrusted.Sentence(fault.Explain(err)))
	}
	return err
}
