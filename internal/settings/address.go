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

// SaveAddress stores this web node's public URL, for workers and commands that were started without one.
func (s *Settings) SaveAddress(ctx context.Context) error {
	return s.Store.SaveSetting(ctx, addressSetting, s.Env.PublicURL)
}

// ServedAddress returns the address that a web node last started with, or "".
func (s *Settings) ServedAddress(ctx context.Context) (served string, err error) {
	err = s.Store.Setting(ctx, addressSetting, &served)
	return served, err
}

// FollowAddress updates PublicURL from the stored address every second until ctx ends. A worker needs this because it
// may start before any web node has stored an address.
func (s *Settings) FollowAddress(ctx context.Context) {
	ticks := time.Tick(time.Second)
	for {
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
