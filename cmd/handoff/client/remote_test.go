package client

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARemoteHoldsAGitHubRepositoryByName(t *testing.T) {
	for address, want := range map[string]bool{
		"https://github.com/acme/shop.git":            true,
		"https://user:token@ghe.test:8443/Acme/Shop/": true,
		"ssh://git@ssh.github.com:443/acme/shop.git":  true,
		"git://github.com/acme/shop":                  true,
		"git@github.com:acme/shop.git":                true,
		"acme@acme.ghe.com:/acme/shop.git/":           true,
		"work-alias:acme/shop":                        true,
		"git@[::1]:acme/shop.git":                     true,
		"https://github.com/acme/shop-two.git":        false,
		"https://gitlab.test/group/acme/shop.git":     false,
		"acme/shop":             false,
		"./odd:acme/shop":       false,
		"file:///acme/shop.git": false,
		"https://user:bad password%@github.com/acme/shop/": false,
		"": false,
	} {
		assert.Equal(t, want, Remote{URL: address}.Holds(Repository{Name: "acme/shop"}), address)
	}
}

func TestARemoteHoldsAPlainRepositoryByAddress(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "shop.git"), 0o755))
	require.NoError(t, os.Symlink("shop.git", filepath.Join(dir, "link")))
	for _, c := range []struct {
		remote, gitURL string
		want           bool
	}{
		{"git@Git.test:group/sub/shop.git", "https://git.test/group/sub/shop", true},
		{"ssh://git@git.test:2222/shop.git", "git@git.test:shop", true},
		{"file://" + dir + "/shop.git/", dir + "/shop.git", true},
		{dir + "/link", dir + "/shop.git", true},
		{"https://other.test/acme/shop", "https://git.test/acme/shop", false},
		{"https://git.test/srv/shop", "/srv/shop", false},
	} {
		assert.Equal(t, c.want, Remote{URL: c.remote}.Holds(Repository{Name: "acme/shop", GitURL: c.gitURL}), c.remote)
	}
}

func TestAnAddressOutranksAName(t *testing.T) {
	byName := Repository{Name: "acme/shop"}
	byAddress := Repository{Name: "mirror/shop", GitURL: "https://git.test/acme/shop"}
	assert.Equal(t, []Repository{byAddress, byName},
		Remote{URL: "git@git.test:acme/shop"}.matches([]Repository{byName, byAddress}))
}

func TestARemoteIsShownWithoutCredentials(t *testing.T) {
	assert.Equal(t, "origin (git.test/acme/shop)",
		Remote{"origin", "https://me:hunter2@git.test/acme/shop.git"}.String())
}
