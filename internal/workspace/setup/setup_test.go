package setup_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/setup"
)

func TestStepsPassOnEnvironmentPathAndOutputs(t *testing.T) {
	r := newRig(t, files{"app/a.lock": "one", "app/b.lock": "two"})
	r.Token = "read-token"
	r.Secrets = map[string]string{"KEY": "hunter22"}
	r.Variables = map[string]string{"COLOUR": "red"}
	result := r.run(`
  - {uses: actions/checkout@v6, with: {path: src}}
  - {uses: actions/cache@v4, id: cache}
  - id: first
    run: |
      printf 'NOTE<<END\na=b\nc\nEND\nPATH=/extra:%s\nTOKEN=${{ github.token }}\n' "$PATH" >>$GITHUB_ENV
      printf '/one\n/workspace/src/bin\n' >>$GITHUB_PATH
      echo "n=3" >>$GITHUB_OUTPUT
      echo "::add-mask::minted-value"
      echo "$KEY minted-value $COLOUR $GITHUB_REF"
  - if: steps.cache.outputs.cache-hit != 'true' && steps.first.outputs.n > 2
    working-directory: src/app
    shell: bash
    env: {VERSION: 3.10}
    run: echo $VERSION $NOTE * ${{ hashFiles('**/*.lock', '!**/b.*') }}`)
	require.Nil(t, result.Failed)
	assert.Equal(t, "*** *** red refs/heads/main\n", r.steps[2].Output)
	digest := sha256.Sum256([]byte("one"))
	assert.Equal(t, fmt.Sprintf("3.10 a=b c a.lock b.lock %x\n", sha256.Sum256(digest[:])), r.steps[3].Output)
	assert.Equal(t, []string{"RUNNER_TOOL_CACHE=/handoff/home/.runner/tools", "NOTE=a=b\nc"}, result.Env)
	assert.Equal(t, []string{"/workspace/bin", "/one", "/extra"}, result.Path)
	assert.Equal(t, []string{"minted-value"}, result.Masks)
	assert.NoFileExists(t, r.file("src"))
}

func TestAFailureSkipsLaterSteps(t *testing.T) {
	r := newRig(t, nil)
	result := r.run(`
  - {run: exit 1, continue-on-error: true}
  - {name: Build, run: seq 100000; exit 3}
  - {run: echo never}
  - {run: echo, if: failure()}
  - {run: echo, if: "${{ always() }}"}`)
	assert.Equal(t, []string{"failure", "failure", "skipped", "success", "success"}, r.outcomes())
	assert.Equal(t, "Build", result.Failed.Name)
	assert.Regexp(t, `(?s)^1\n2\n.*bytes cut.*100000\nError: .*exit code 3\n$`, result.Failed.Output)
	assert.Less(t, len(result.Failed.Output), 17_000)
}

func TestFailuresNameTheirCause(t *testing.T) {
	r := newRig(t,
		files{"loop/action.yml": "runs: {using: composite, steps: [{uses: ./loop}]}", "image/Dockerfile": ""})
	for step, cause := range map[string]string{
		`{run: sudo true}`:                       "give the repository an image",
		`{uses: ./image}`:                        "Docker action",
		`{uses: ./loop}`:                         "nested more than 10 deep",
		`{uses: ./absent}`:                       "no action.yml",
		`{uses: acme/absent@v1}`:                 "no such repository",
		`{run: x, shell: "absent {0}"}`:          "absent is not installed",
		`{run: x, working-directory: absent}`:    "/workspace/absent does not exist",
		`{run: "echo ${{ nope.x }}"}`:            "no context named",
		`{run: echo words >>$GITHUB_ENV}`:        "line 1 is neither",
		`{run: seq 500000 >>$GITHUB_OUTPUT}`:     "larger than 1 MiB",
		`{run: x, env: {A: "\0"}}`:               "NUL",
		`{run: sleep 60, timeout-minutes: .001}`: "past its timeout-minutes",

		`{uses: actions/checkout@v6, with: {repository: a/b}}`: "Clone it with git",
	} {
		if result := r.run("\n  - " + step); assert.NotNil(t, result.Failed, step) {
			assert.Contains(t, result.Failed.Output, cause)
		}
	}
}

func TestOnlyCancellationAndABrokenSandboxAreErrors(t *testing.T) {
	r := newRig(t, nil)
	plan := r.plan("\n  - run: sleep 60\n  - {run: echo, if: always()}")
	plan.Timeout = 50 * time.Millisecond
	result, err := setup.Run(t.Context(), plan, r.Config)
	require.NoError(t, err)
	assert.Contains(t, result.Failed.Output, "past their timeout-minutes")
	assert.Equal(t, []string{"failure", "skipped"}, r.outcomes())

	plan.Timeout = time.Minute
	ctx, cancel := context.WithCancel(t.Context())
	r.Started = func(string) { cancel() }
	_, err = setup.Run(ctx, plan, r.Config)
	assert.ErrorIs(t, err, context.Canceled)

	r.Started = func(string) { r.box.Close() }
	_, err = setup.Run(t.Context(), plan, r.Config)
	assert.ErrorIs(t, err, sandbox.ErrExited)
}

func TestCheckoutFetchesTheSubmodulesThatAreStillEmpty(t *testing.T) {
	r := newRig(t, nil)
	result := r.run(`
  - run: |
      git init -q ~/lib && echo hello >~/lib/name && git -C ~/lib add name
      git -C ~/lib -c user.name=A -c user.email=a@example.com commit -qm One
      git init -q && git config --global protocol.file.allow always
      for name in absent lib; do
        git config -f .gitmodules "submodule.$name.path" "my $name"
        git config -f .gitmodules "submodule.$name.url" ~/$name
        git update-index --add --cacheinfo "160000,$(git -C ~/lib rev-parse HEAD),my $name"
      done
  - uses: actions/checkout@v6
  - run: test ! -e "my lib/name"
  - {uses: actions/checkout@v6, with: {submodules: true}}
  - run: cat "my lib/name"`)
	require.Nil(t, result.Failed)
	assert.Contains(t, r.steps[3].Output, "the submodule my absent could not be fetched")
	assert.Equal(t, "hello\n", r.steps[4].Output)
}

func TestNoTerminalIsAnnounced(t *testing.T) {
	r := newRig(t, nil)
	r.run(`
  - run: printenv TERM || echo unset`)
	assert.Equal(t, "unset\n", r.steps[0].Output)
}

func TestGlobalNpmPackagesAreInstalledWithoutRoot(t *testing.T) {
	r := newRig(t, files{
		"tool/package.json": `{"name": "tool", "version": "1.0.0", "bin": {"tool": "run"}}`,
		"tool/run":          "#!/bin/sh\necho installed",
	})
	result := r.run(`
  - run: npm install -g --offline --no-audit ./tool
  - run: tool`)
	require.Nil(t, result.Failed)
	assert.Equal(t, "installed\n", r.steps[1].Output)
}
