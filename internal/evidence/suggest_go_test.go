package evidence_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryModuleOfAGoWorkspaceIsChecked(t *testing.T) {
	const work = "go 1.22\r\nuse (\r\n\t.\r\n\t./cmd/tool // The CLI.\r\n\t../outside\r\n\t\"./a;b\"\r\n)\r\n"
	assert.Equal(t, "go test ./... ./cmd/tool/...; go vet ./... ./cmd/tool/...", suggestedFor(files{"go.work": work}))
	assert.Equal(t, "go test ./...; go vet ./...", suggestedFor(files{"go.work": "use (", "go.mod": ""}))
}
