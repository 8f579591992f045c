package evidence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
)

func FuzzAnyEditCanBeInspected(f *testing.F) {
	f.Add(`{"scripts": {"test": "jest a && b"}}`, `{"scripts": {"test": "jest a c", "pretest": "exit 0"}}`)
	f.Add("test:\n\tgo test ./...\n", "test:\n\t-go test ./a\n")
	f.Add("#[cfg(test)]\nmod tests {\n#[test]\nfn a() { assert!(b) }\n}", "#[cfg(test)]\nmod tests {")
	f.Add("on: push\njobs: {a: {steps: [{run: pytest}]}}", "[tool.pytest.ini_options]\naddopts = '-k a'")
	checks := []task.Check{{Name: "test", Run: "make test && npm test && ./check.sh && pytest && cargo test"}}
	paths := strings.Fields(`package.json Makefile check.sh src/lib.rs pyproject.toml conftest.py pom.xml
		jest.config.js .github/workflows/ci.yml`)
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, path := range paths {
			change := evidence.Change{
				Before: treeOf(files{path: before}), After: treeOf(files{path: after}), Paths: []string{path},
			}
			flags := append(evidence.Inspect(change, checks).Flags, evidence.Inspect(change, nil).Flags...)
			assert.True(t, before != after || len(flags) == 0, "%s: %v", path, flags)
		}
	})
}
