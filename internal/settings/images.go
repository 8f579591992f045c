package settings

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/images"
)

// Images returns the instance's settings for images, with HANDOFF_IMAGE as the default if that is set.
func (s *Settings) Images(ctx context.Context) (store.Images, error) {
	stored, err := s.Store.Images(ctx)
	stored.Default = cmp.Or(s.Env.Image, stored.Default)
	return stored, err
}

// ImageChoice is the image in which a repository's tasks run.
type ImageChoice struct {
	// Reference is empty if they run on the worker's toolchains, or on the repository's root filesystem.
	Reference string
	// ByAdmin means that Handoff's admin chose the image, so its registry may be at a private address.
	ByAdmin bool
	// Logins serve any image that the repository uses. Its own comes first.
	Logins []images.Login
}

// ImageOf returns the repository's own image, or else the instance's.
func (s *Settings) ImageOf(ctx context.Context, repo store.Repository) (ImageChoice, error) {
	instance, err := s.Images(ctx)
	choice := ImageChoice{
		Reference: cmp.Or(repo.Image, instance.Default),
		ByAdmin:   repo.ImageByAdmin || repo.Image == "" || repo.Image == instance.Default,
	}
	if choice.Reference == images.Worker || repo.RootFilesystem != "" {
		choice.Reference = ""
	}
	for _, login := range append([]store.RegistryLogin{repo.Credential.Image}, instance.Logins...) {
		if login.Password != "" {
			choice.Logins = append(choice.Logins, images.Login(login))
		}
	}
	return choice, err
}
