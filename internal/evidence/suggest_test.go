package evidence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/evidence"
)

func TestChecksAreSuggestedFromARepositorysFiles(t *testing.T) {
	for want, repository := range map[string]files{
		"": {
			"README.md":    "",
			"package.json": `{"scripts": {"test": "echo \"Error: no test specified\""}}`,
		},
		"make test; go vet ./...":     {"Makefile": ".PHONY: test lint\ntest:\n\tgo test\n", "go.mod": ""},
		"go test ./...; go vet ./...": {"go.mod": ""},
		"pnpm run test; cargo test": {
			"package.json": `{"scripts": {"test": "vitest"}}`, "pnpm-lock.yaml": "", "Cargo.toml": "",
		},
		"uv run pytest":               {"pyproject.toml": "[tool.pytest.ini_options]", "pytest.ini": "", "uv.lock": ""},
		"./mvnw -B test; dotnet test": {"pom.xml": "", "mvnw": "", "Shop.sln": ""},
	} {
		var got []string
		for _, suggestion := range evidence.SuggestChecks(treeOf(repository)) {
			got = append(got, suggestion.Run)
			assert.Contains(t, repository, suggestion.Source)
		}
		assert.Equal(t, want, strings.Join(got, "; "))
	}
}
