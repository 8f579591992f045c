package repoconfig_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/repoconfig"
)

func TestCodeOwnersOfRoutesWithParameters(t *testing.T) {
	files := fstest.MapFS{"CODEOWNERS": {Data: []byte("* @all\nroutes/$id.tsx @remix\napp/\\[slug\\]/ @next\n")}}
	for path, owner := range map[string]string{
		"routes/$id.tsx":      "@remix",
		"app/[slug]/page.tsx": "@next",
		"app/s/page.tsx":      "@all",
	} {
		assert.Equal(t, []string{owner}, repoconfig.CodeOwners(files, []string{path}), path)
	}
}
