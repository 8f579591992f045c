package github

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyGitHubsOwnHostsServeImages(t *testing.T) {
	for _, c := range []struct {
		web, image string
		want       bool
	}{
		{"", "https://GitHub.com:443/user-attachments/assets/1", true},
		{"", "https://private-user-images.githubusercontent.com/1/2.png?jwt=3", true},
		{"", "https://github-production-user-asset-6210df.s3.amazonaws.com/1", true},
		{"", "https://another-bucket.s3.amazonaws.com/1", false},
		{"", "https://camo.githubusercontent.com/1/2", false},
		{"", "http://github.com/user-attachments/assets/1", false},
		{"", "https://github.com.example.com/1", false},
		{"", "https://github.com@example.com/1", false},
		{"", "https://github.com:8443/1", false},
		{"https://git.example.com", "https://media.git.example.com/user/1/files/2", true},
		{"https://git.example.com", "https://pages.git.example.com/1.png", false},
		{"https://acme.ghe.com", "https://objects.acme.ghe.com/1", true},
		{"https://acme.ghe.com", "https://other.ghe.com/1", false},
	} {
		client, err := New(Config{WebURL: c.web})
		require.NoError(t, err)
		assert.Equal(t, c.want, client.ServesImage(c.image), c.image)
	}
}
