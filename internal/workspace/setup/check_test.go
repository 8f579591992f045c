package setup_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/setup"
)

func check(t *testing.T, steps string, hasRoot bool) []repoconfig.Diagnostic {
	const job = "jobs:\n copilot-setup-steps:\n  snapshot: a\n  steps: "
	repository := files{
		".github/workflows/copilot-setup-steps.yml": job + "[" + steps + "]",

		"go.mod":           "",
		"image/Dockerfile": "",
		"bad/action.yml":   "runs: {using: nothing}",
		"tools/action.yml": "runs: {using: composite, steps: [{uses: oven-sh/setup-bun@v2}, {run: sudo make}]}",
		"loop/action.yaml": "runs: {using: composite, steps: [{uses: ./loop}, {run: docker build .}]}",
	}.fs()
	plan, diagnostics := repoconfig.LoadSetup(repository)
	require.Empty(t, plan.Obstacle)
	return append(diagnostics, setup.Check(plan, repository, hasRoot)...)
}

func TestCheckNamesWhyAStepWillFail(t *testing.T) {
	for steps, cause := range map[string]string{
		`{run: "echo ${{ secret.A }}"}`:        `no context named "secret"`,
		`{run: x, if: "env.A = 1"}`:            "cannot be evaluated",
		`{run: x, shell: powershell}`:          "not known on Linux",
		`{run: x, working-directory: web}`:     `needs "web"`,
		`{run: ./build.sh --all}`:              `needs "build.sh"`,
		`{run: npm ci}`:                        `needs "package-lock.json"`,
		`{run: true && pnpm i}, {run: pnpm i}`: "runs pnpm",
		`{run: sudo docker compose up}`:        "needs Docker",
		`{run: vercel pull -t $VERCEL_TOKEN}`:  "runs vercel",
		`{uses: ./absent}`:                     "has no action.yml",
		`{uses: ./image}`:                      "is a Docker action",
		`{uses: ./bad}`:                        "does not describe an action",
		`{uses: ./loop}`:                       "loop/action.yaml:1: warning: this step needs Docker",

		`{run: pip install -U pip && python3 -m pip install -r missing.txt}`: `needs "missing.txt"`,
		`{run: sudo apt-get update && apt-get -y install jq}`:                "without sudo",
		`{run: sudo systemctl start postgresql}`:                             "has no systemd",
		`{uses: actions/setup-node@v6, with: {node-version-file: .nvmrc}}`:   `needs ".nvmrc"`,
	} {
		if found := check(t, steps, true); assert.Len(t, found, 1, steps) {
			assert.Contains(t, found[0].String(), cause)
		}
	}
	for _, steps := range []string{`{run: sudo make}`, `{uses: ./tools}`, `{uses: actions/setup-python@v6}`} {
		assert.Contains(t, fmt.Sprint(check(t, steps, false)), "the worker's own toolchains")
	}
}

func TestCheckIsSilentOnStepsThatWork(t *testing.T) {
	for _, steps := range []string{
		`{run: sudo apt-get install jq && gh --version && docker --version}`,
		`{run: sudo sh -c 'apt-get update && apt-get install jq'}`,
		`{run: sudo systemctl start redis || sudo service redis start}`,
		`{run: pip freeze > a.txt && pip install -r a.txt}, {run: pip install -r b.txt || true}`,
		`{run: corepack enable}, {run: pnpm install}`,
		`{run: npm i -g pnpm && pnpm install}`,
		`{uses: ./tools}, {run: bun install}`,
		`{run: 'echo "then run: cd x && docker run y"'}`,
		`{run: mkdir web}, {run: x, working-directory: web}`,
		`{run: x, shell: cmd, if: "runner.os == 'Windows'"}`,
		`{run: "echo ${{ fromJSON(steps.a.outputs.b).c }} ${{ hashFiles('a') }}"}`,
		`{uses: actions/checkout@v6, with: {path: src}},
			{uses: actions/setup-go@v6, with: {go-version-file: src/go.mod}}`,
	} {
		assert.Empty(t, check(t, steps, true), steps)
	}
}
