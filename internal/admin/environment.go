package admin

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/images"
)

// EnvironmentChange changes what a repository's tasks run on. A nil field keeps its setting.
type EnvironmentChange struct {
	// Image is an image's name, images.Worker, or empty for the instance's choice.
	Image *string
	// ImageIsSuggested means that the name came from the repository's files, so it is not an admin's own choice.
	ImageIsSuggested bool
	// RegistryUsername and RegistryPassword are the login for the image's registry. An empty username removes it.
	RegistryUsername, RegistryPassword *string
	// RootFilesystem is an unpacked image on the workers, or empty.
	RootFilesystem *string
	Resources      ResourcesChange
}

// ChangeEnvironment applies from each task's next start.
func (s *Repositories) ChangeEnvironment(
	ctx context.Context, by store.User, name string, change EnvironmentChange,
) (store.Repository, error) {
	repo, err := s.Find(ctx, name)
	if err != nil {
		return repo, err
	}
	if err := change.applyTo(new(repo), by); err != nil {
		return repo, err
	}
	if _, err := s.EnsureStored(ctx, repo); err != nil {
		return repo, err
	}
	return s.Store.ChangeRepository(ctx, repo.Name,
		func(repo *store.Repository) error { return change.applyTo(repo, by) })
}

func (c EnvironmentChange) applyTo(repo *store.Repository, by store.User) error {
	if err := c.changeRootFilesystem(repo, by); err != nil {
		return err
	}
	if err := c.changeImage(repo, by); err != nil {
		return err
	}
	if err := c.Resources.applyTo(&repo.Resources); err != nil {
		return err
	}
	return c.changeLogin(repo)
}

func (c EnvironmentChange) changeRootFilesystem(repo *store.Repository, by store.User) error {
	path := repo.RootFilesystem
	setPasted(&path, c.RootFilesystem)
	switch {
	case path == repo.RootFilesystem:
	case !access.IsAdmin(by):
		return refuse.Input(
			"root_filesystem",
			"Only an admin of Handoff can show a directory of the worker's to an agent.",
		)
	case path != "" && !isImagePath(path):
		return refuse.Input("root_filesystem",
			"Give the absolute path of an unpacked image on the workers, such as /srv/images/shop.")
	}
	repo.RootFilesystem = path
	return nil
}

func isImagePath(path string) bool {
	return filepath.IsAbs(path) && filepath.Clean(path) != "/" && len(path) <= 1000 &&
		!strings.ContainsAny(path, "\n\x00")
}

func (c EnvironmentChange) changeImage(repo *store.Repository, by store.User) error {
	if c.Image == nil {
		return nil
	}
	image, err := parseImage(*c.Image)
	switch {
	case err != nil || image == repo.Image:
		return err
	case image != "" && repo.RootFilesystem != "":
		return refuse.Input("image", "%s has a root filesystem, which is used in place of an image. "+
			"An admin of Handoff must clear that first.", repo.Name)
	}
	repo.Image = image
	repo.ImageByAdmin = isReference(image) && access.IsAdmin(by) && !c.ImageIsSuggested
	return nil
}

func (c EnvironmentChange) changeLogin(repo *store.Repository) error {
	registry := ""
	if isReference(repo.Image) {
		registry, _ = images.RegistryOf(repo.Image) // The name was checked when it was set.
	}
	login := images.Login(repo.Credential.Image)
	if login.Registry != registry {
		login = images.Login{Registry: registry} // The old login must never be sent to the new registry.
	}
	setPasted(&login.Username, c.RegistryUsername)
	setPasted(&login.Password, c.RegistryPassword)
	if login.Username == "" && (c.RegistryPassword == nil || login.Password == "") {
		repo.Credential.Image = store.RegistryLogin{}
		return nil
	}
	if registry == "" {
		return refuse.Input("image", "Name the image that the login is for.")
	}
	repo.Credential.Image = store.RegistryLogin(login)
	return checkLogin(login, "registry_")
}
