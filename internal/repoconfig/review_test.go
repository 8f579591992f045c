package repoconfig_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/repoconfig"
)

func TestCodeOwnersAsGitHubReadsThem(t *testing.T) {
	files := fstest.MapFS{
		"CODEOWNERS": {Data: []byte("* @ignored")},
		".github/CODEOWNERS": {
			Data: []byte("\ufeff* @all # everything\r\n*.go @acme/go a@example.com\r\nbad line!\r\n/vendor/\r\n"),
		},
	}
	assert.Equal(t, []string{"@acme/go", "a@example.com", "@all"},
		repoconfig.CodeOwners(files, []string{"a/b.go", "c.go", "README"}))
	assert.Empty(t, repoconfig.CodeOwners(files, []string{"vendor/x.go"}))
	assert.Empty(t, repoconfig.CodeOwners(fstest.MapFS{}, []string{"a"}))
}

func TestATemplateIsFoundInAnyCase(t *testing.T) {
	assert.Equal(t, "## Why\n\n## How", repoconfig.PullRequestTemplate(
		fstest.MapFS{"docs/PULL_REQUEST_TEMPLATE.md": {Data: []byte("\ufeff## Why\r\n\r\n## How\r\n")}},
	))
}
