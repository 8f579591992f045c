package setup_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/setup"
)

func FuzzEveryWarningHasAFix(f *testing.F) {
	f.Add("- run: pip install -r a.txt && ./b.sh; apt-get install c\n  if: ${{ hashFiles('d') }}\n  shell: zsh {0}")
	f.Add("- uses: ./action\n- uses: actions/setup-go@v5\n  with: {go-version-file: ../go.mod}")
	f.Fuzz(func(t *testing.T, steps string) {
		steps = "\n      " + strings.ReplaceAll(steps, "\n", "\n      ")
		tree := fstest.MapFS{
			".github/workflows/copilot-setup-steps.yml": {
				Data: []byte("jobs:\n  copilot-setup-steps:\n    runs-on: ubuntu-latest\n    steps:" + steps),
			},
			"action/action.yml": {Data: []byte("runs:\n  using: composite\n  steps:" + steps)},
		}
		plan, _ := repoconfig.LoadSetup(tree)
		for _, hasRoot := range []bool{false, true} {
			for _, warning := range setup.Check(plan, tree, hasRoot) {
				assert.True(t, warning.Message != "" && warning.Fix != "" && warning.Line > 0, "%+v", warning)
				assert.NotRegexp(t, `[\x00-\x1f]`, warning.String())
			}
		}
	})
}
