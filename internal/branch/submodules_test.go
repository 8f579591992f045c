package branch

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASubmodulesAddressNamesARepositoryOnItsParentsHost(t *testing.T) {
	for address, want := range map[string]string{
		"../lib": "acme/lib", "../../other/lib.git": "other/lib", "https://GitHub.com/acme/lib.js.git/": "acme/lib.js",
		"git@github.com:acme/lib.git": "acme/lib", "ssh://git@github.com:22/acme/lib": "acme/lib",
		"https://example.com/acme/lib": "", "git@example.com:acme/lib": "", "./lib": "", "ext::sh -c id": "",
		"file:///acme/lib": "",
	} {
		name, onHost := repositoryAt("https://github.com/acme/shop.git", address)
		assert.Equal(t, want, name, address)
		assert.Equal(t, want != "", onHost, address)
	}
}
