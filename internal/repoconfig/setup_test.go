package repoconfig

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const setupPath = ".github/workflows/copilot-setup-steps.yaml"

func setupWith(job string) files { return files{setupPath: "jobs:\n copilot-setup-steps:\n  " + job} }

func TestSetupPlan(t *testing.T) {
	const text = `jobs:
  copilot-setup-steps:
    runs-on: [self-hosted, Linux, GPU] # Only the last one narrows the choice.
    timeout-minutes: 20
    permissions: {contents: read}
    steps:
      - uses: Actions/Checkout@v6
        with: {submodules: recursive, LFS: True}
        env: &versions {PYTHON: 3.10}
      - env: *versions
        run: |
          make
          make tools
`
	for _, text := range []string{
		text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.Replace(text, "runs-on", "Runs-On", 1),
	} {
		plan, diagnostics := LoadSetup(files{setupPath: text}.fs())
		require.Empty(t, diagnostics)
		assert.Equal(t, "make\nmake tools\n", plan.Steps[1].Run)
		assert.Equal(t, "3.10", plan.Steps[1].Env["PYTHON"])
		assert.Equal(t, &Setup{
			File:        setupPath,
			RunsOn:      []string{"gpu"},
			Timeout:     20 * time.Minute,
			Env:         map[string]string{},
			Steps:       plan.Steps,
			LFS:         true,
			Permissions: map[string]string{"contents": "read"},
		}, plan)
	}
	plan, _ := LoadSetup(files{}.fs())
	assert.Nil(t, plan)
}

func TestSetupNamesWhatItLeavesOut(t *testing.T) {
	for job, want := range map[string]string{
		"steps: [{run: x}]\n  services: {db: {}}":  "has no image, so it is not started",
		"steps: [{run: x}]\n  container: node":     `enter "node" as the image`,
		"steps: [{run: x}]\n  timeout-minutes: 90": "59 applies",
		"steps: [{uses: 'docker://alpine'}]":       "needs Docker",
	} {
		plan, _ := LoadSetup(setupWith(job).fs())
		assert.Empty(t, plan.Obstacle)
		assert.Equal(t, MaxSetupTimeout, plan.Timeout)
		assert.Contains(t, messages(setupWith(job).load().Diagnostics), want)
	}
}

func TestTheOfferOfAnImageAgreesWithTheWarnings(t *testing.T) {
	for want, steps := range map[bool][]SetupStep{
		true: {
			{Run: "sudo make install"},
			{Uses: ActionRef{Repo: "shivammathur/setup-php"}},
			{Uses: ActionRef{Repo: "erlef/setup-beam"}},
		},
		false: {{Run: `echo "Skipped; sudo is not needed"`}, {Uses: ActionRef{Repo: "actions/setup-go"}}},
	} {
		for _, step := range steps {
			plan := &Setup{Steps: []SetupStep{step}}
			assert.Equal(t, want, plan.WhyItNeedsAnImage() != "", step)
			assert.Equal(t, want, len(plan.NeedsImage()) > 0, step)
		}
	}
}

func TestSetupObstacles(t *testing.T) {
	for job, want := range map[string]string{
		"runs-on: windows-latest": "workers run Linux",
		"steps: []":               "no steps",
		"steps: [":                "not valid YAML",
		"":                        "no job named",
		"steps: [{name: x}]":      "either run or uses", "steps: [{uses: a/b/../../c@v1}]": "does not name an action",
		"steps: [{run: a, run: b}]": "set twice", "steps: [&a {run: a}, {<<: *a}]": "merge keys",
	} {
		plan, _ := LoadSetup(setupWith(job).fs())
		assert.Contains(t, plan.Obstacle, want)
		assert.Empty(t, plan.Steps)
	}
}
