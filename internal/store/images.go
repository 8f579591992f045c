package store

import (
	"context"

	"github.com/handoff/handoff/internal/audit"
)

const imagesSetting = "images"

// Images is what the instance's admins store about container images. Its JSON tags are a storage format.
type Images struct {
	// Default is an image's name, or "worker" for the worker's toolchains. It is empty until an admin chooses.
	Default string          `json:"default,omitempty"`
	Logins  []RegistryLogin `json:"logins,omitempty"`
}

// RegistryLogin lets workers download private images from one registry.
type RegistryLogin struct {
	Registry string `json:"registry"`
	Username string `json:"username"`
	Password string `json:"password"`
}

// Images returns the stored settings for images.
func (s *Store) Images(ctx context.Context) (stored Images, err error) {
	err = s.Setting(ctx, imagesSetting, &stored)
	return stored, err
}

// ChangeImages edits those settings under a lock.
func (s *Store) ChangeImages(ctx context.Context, change func(*Images) error) error {
	return ChangeSetting(ctx, s, imagesSetting, change)
}

func imageChanges(before, after Images) string {
	var private []string
	shown := func(stored Images) columns {
		fields := columns{"image": stored.Default}
		for _, login := range stored.Logins {
			name := "login for " + login.Registry
			fields[name] = login.Username + ":" + login.Password
			private = append(private, name)
		}
		return fields
	}
	was := shown(before)
	is := shown(after)
	return audit.Changes(was, is, private...)
}
