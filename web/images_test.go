package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
	"github.com/handoff/handoff/internal/workspace/images"
)

const environmentAPI, environmentPage = "/api/repos/acme/app/environment", "/settings/repos/acme/app/environment"

// addApp adds a repository with those files, and returns the answer.
func (s *site) addApp(t *testing.T, files map[string]string) object {
	added := s.api("POST", "/api/repos", fmt.Sprintf(`{"name": "acme/app", "git_url": %q}`, gittest.New(t, files).Dir))
	require.Equal(t, http.StatusCreated, added.status, added.body)
	return decode[object](t, added.body)
}

func (s *site) imageOfApp(t *testing.T) settings.ImageChoice {
	repo, err := s.Store.Repository(t.Context(), "acme/app")
	require.NoError(t, err)
	choice, err := s.Settings.ImageOf(t.Context(), repo)
	require.NoError(t, err)
	return choice
}

func TestFirstRunOffersTheRunnerImageAndUsesNoneUnasked(t *testing.T) {
	s := newBareSite(t)
	s.signIn()
	assert.Contains(t, s.page("/setup"), admin.RunnerImage+`" selected>Ubuntu runner image, about 0.5 GB`)
	assert.NotContains(t, s.addApp(t, map[string]string{"a": "a"}), "suggested_images")
	assert.Empty(t, s.imageOfApp(t).Reference)

	require.Equal(t, http.StatusSeeOther, s.post("/setup/image", url.Values{"choice": {admin.RunnerImage}}).status)
	assert.Equal(t, settings.ImageChoice{Reference: admin.RunnerImage, ByAdmin: true}, s.imageOfApp(t))
	assert.Contains(t, s.post("/setup/image", url.Values{"choice": {"other"}}).body, "Name the image")
	s.post("/setup/image", url.Values{"choice": {admin.RunnerImage}, "image": {" node:22 "}})
	assert.Equal(t, "node:22", s.imageOfApp(t).Reference, "a typed name counts without the menu")

	s.accepted("PUT", environmentAPI, `{"image": "Worker"}`)
	assert.Empty(t, s.imageOfApp(t).Reference)
	s.accepted("PUT", environmentAPI, `{"image": ""}`)
	assert.Equal(t, "node:22", s.imageOfApp(t).Reference)
	for _, bad := range []string{"https://ghcr.io/a/b", "Node:22", "a b", "/srv/image", "node@sha256:12", "a/../b"} {
		assert.Contains(t, s.refused("PUT", environmentAPI, fmt.Sprintf(`{"image": %q}`, bad)), "such as node:22")
	}
	s.accepted("PUT", environmentAPI, `{"root_filesystem": "/srv/images/app"}`)
	assert.Empty(t, s.imageOfApp(t).Reference)
	assert.Contains(t, s.refused("PUT", environmentAPI, `{"image": "node:24"}`), "has a root filesystem")
}

func TestALoginStaysWithItsRegistryAndIsNeverShown(t *testing.T) {
	s := newBareSite(t)
	s.signIn()
	s.addApp(t, map[string]string{"a": "a"})
	shown := s.accepted("PUT", "/api/images/logins/Docker.io", `{"username": "all", "password": "s3cret-of-hub"}`)
	shown += s.accepted("PUT", environmentAPI,
		`{"image": "registry.example/app:1", "registry_username": "app", "registry_password": "s3cret-of-app"}`)
	hub := images.Login{Registry: "index.docker.io", Username: "all", Password: "s3cret-of-hub"}
	both := []images.Login{{Registry: "registry.example", Username: "app", Password: "s3cret-of-app"}, hub}
	assert.Equal(t, both, s.imageOfApp(t).Logins)

	s.accepted("PUT", environmentAPI, s.api("GET", environmentAPI, "").body)
	form := url.Values{"choice": {"other"}, "image": {"registry.example/app:2"}, "registry_username": {"app"}}
	require.Equal(t, http.StatusSeeOther, s.post(environmentPage+"?do=image", form).status)
	assert.Equal(t, both, s.imageOfApp(t).Logins)
	audited := s.api("GET", "/api/audit", "").body
	assert.Contains(t, audited, "registry.example/app:2")
	assert.Contains(t, audited, "login for index.docker.io")
	assert.NotContains(t, shown+audited+s.page("/settings")+s.page(environmentPage), "s3cret")

	form.Set("image", "elsewhere.example/app:2")
	assert.Contains(t, s.post(environmentPage+"?do=image", form).body, "password or token")
	s.accepted("PUT", environmentAPI, `{"image": "elsewhere.example/app:2"}`)
	assert.Equal(t, []images.Login{hub}, s.imageOfApp(t).Logins)
	require.Equal(t, http.StatusNoContent, s.api("DELETE", "/api/images/logins/docker.io", "").status)
	assert.Empty(t, s.imageOfApp(t).Logins)
}

func TestASetupThatNeedsRootIsOfferedAnImage(t *testing.T) {
	s := newBareSite(t)
	s.signIn()
	const devcontainer = "registry.example/devcontainers/go:1"
	added := s.addApp(t, map[string]string{
		".github/workflows/copilot-setup-steps.yml": "on: push\njobs:\n  copilot-setup-steps:\n" +
			"    runs-on: ubuntu-latest\n    steps:\n      - run: sudo apt-get install jq\n",
		".devcontainer/devcontainer.json": "\ufeff// See https://containers.dev\r\n{\r\n" +
			`/* "image": "old", */ "image": "` + devcontainer + "\",\r\n}\r\n",
	})
	assert.Equal(t, object{
		"reason": "The step on line 6 of .github/workflows/copilot-setup-steps.yml needs root.",
		"images": []any{admin.RunnerImage, devcontainer},
	}, added["suggested_images"])
	const offer = "/settings/repos/acme/app/suggested-images"
	assert.Contains(t, s.page("/setup?saved=repository"), offer)
	assert.Contains(t, s.page(offer), devcontainer)

	s.post(environmentPage+"?do=offer", url.Values{"image": {devcontainer}})
	s.accepted("PUT", environmentAPI, s.api("GET", environmentAPI, "").body)
	assert.Equal(t, settings.ImageChoice{Reference: devcontainer}, s.imageOfApp(t),
		"the repository named it, so it may not be at a private address")
	assert.NotContains(t, s.page(offer), "needs an image")
}
