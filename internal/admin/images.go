package admin

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/images"
)

const (
	// RunnerImage is the image that Handoff offers: Ubuntu with the common tools of GitHub's hosted runners.
	RunnerImage = "ghcr.io/catthehacker/ubuntu:act-24.04"
	// RunnerSize is what it takes to download.
	RunnerSize = "about 0.5 GB"
)

const maxLogins, maxLoginLength = 50, 16 << 10

// ChooseImage sets the image of the repositories that have none of their own. Workers download it for its first task.
func (s *Instance) ChooseImage(ctx context.Context, text string) error {
	image, err := parseImage(text)
	if err != nil {
		return err
	}
	if s.Settings.Env.Image != "" {
		return refuse.Input("image", "HANDOFF_IMAGE fixes the image. Change it in the server's environment.")
	}
	return s.Store.ChangeImages(ctx, func(stored *store.Images) error {
		stored.Default = image
		return nil
	})
}

// SaveRegistryLogin stores a login that serves every repository's images, in place of any for the same registry.
func (s *Instance) SaveRegistryLogin(ctx context.Context, registry, username, password string) error {
	host, err := parseRegistry(registry)
	if err != nil {
		return err
	}
	login := images.Login{Registry: host, Username: untrusted.Pasted(username), Password: untrusted.Pasted(password)}
	if err := checkLogin(login, ""); err != nil {
		return err
	}
	return s.Store.ChangeImages(ctx, func(stored *store.Images) error {
		stored.Logins = append(withoutLogin(stored.Logins, host), store.RegistryLogin(login))
		if len(stored.Logins) > maxLogins {
			return refuse.Input("registry", "Handoff keeps up to %d logins. Remove one first.", maxLogins)
		}
		return nil
	})
}

// RemoveRegistryLogin forgets a registry's login, if there is one.
func (s *Instance) RemoveRegistryLogin(ctx context.Context, registry string) error {
	host, err := parseRegistry(registry)
	if err != nil {
		return err
	}
	return s.Store.ChangeImages(ctx, func(stored *store.Images) error {
		stored.Logins = withoutLogin(stored.Logins, host)
		return nil
	})
}

func withoutLogin(logins []store.RegistryLogin, host string) []store.RegistryLogin {
	return slices.DeleteFunc(logins, func(login store.RegistryLogin) bool { return login.Registry == host })
}

func parseRegistry(text string) (string, error) {
	host, err := images.ParseRegistry(untrusted.Pasted(text))
	if err != nil {
		return "", refuse.Input("registry", "Give the registry's host, such as ghcr.io or docker.io.")
	}
	return host, nil
}

// checkLogin blames the field whose name is prefix, and then "username" or "password".
func checkLogin(login images.Login, prefix string) error {
	switch {
	case login.Username == "" || len(login.Username) > 200 || strings.ContainsAny(login.Username, ":\n\x00"):
		return refuse.Input(prefix+"username", "Give the registry's user name, with no colon.")
	case login.Password == "" || len(login.Password) > maxLoginLength:
		return refuse.Input(prefix+"password", "Give the registry's password or token, of up to 16 KiB.")
	}
	return nil
}

// parseImage returns an image's name, images.Worker, or "".
func parseImage(text string) (string, error) {
	image := untrusted.Pasted(text)
	if image == "" || strings.EqualFold(image, images.Worker) {
		return strings.ToLower(image), nil
	}
	if _, err := images.RegistryOf(image); err != nil {
		return "", refuse.Input("image",
			"Give an image's name in lower case and with no https://, such as node:22 or ghcr.io/acme/build:1.")
	}
	return image, nil
}

func isReference(image string) bool { return image != "" && image != images.Worker }

// ImageOffer says why a repository's setup steps need an image, and which images would serve.
type ImageOffer struct {
	// Reason is a sentence.
	Reason string
	// Devcontainer is the image of the repository's dev container, or empty. RunnerImage is always on offer.
	Devcontainer string
}

// OfferImage returns nil unless the repository runs on the worker's toolchains, and its setup steps need more.
func (s *Repositories) OfferImage(ctx context.Context, name string) (*ImageOffer, error) {
	repo, err := s.Repository(ctx, name)
	if err != nil {
		return nil, err
	}
	choice, err := s.Settings.ImageOf(ctx, repo)
	if err != nil || choice.Reference != "" || repo.RootFilesystem != "" {
		return nil, err
	}
	var offer ImageOffer
	err = s.readDefaultBranch(ctx, repo, func(files fs.FS) {
		plan, _ := repoconfig.LoadSetup(files)
		offer.Reason = plan.WhyItNeedsAnImage()
		if image, err := parseImage(repoconfig.DevcontainerImage(files)); err == nil && isReference(image) {
			offer.Devcontainer = image
		}
	})
	if offer.Reason == "" {
		return nil, err
	}
	return &offer, err
}
