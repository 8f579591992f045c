package settings

import (
	"context"
	"time"
)

const addressSetting = "address"

// PublicURL is where people reach Handoff.
func (s *Settings) PublicURL() string {
	if served := s.served.Load(); served != nil {
		return *served
	}
	return s.Env.PublicURL
}

// TaskURL is the address of a task's page.
func (s *Settings) TaskURL(id string) string { return s.PublicURL() + "/tasks/" + id }

// SaveAddress stores this web node's address, for the processes that were given none.
func (s *Settings) SaveAddress(ctx context.Context) error {
	return s.Store.SaveSetting(ctx, addressSetting, s.Env.PublicURL)
}

// ServedAddress returns the address that a web node last started with, or "".
func (s *Settings) ServedAddress(ctx context.Context) (served string, err error) {
	err = s.Store.Setting(ctx, addressSetting, &served)
	return served, err
}

// FollowAddress keeps PublicURL at the served address until ctx ends, since a worker may start before any web node.
func (s *Settings) FollowAddress(ctx context.Context) {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if served, err := s.ServedAddress(ctx); err == nil && served != "" {
			s.served.Store(&served)
		}
	}
}
