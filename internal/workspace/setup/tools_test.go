package setup_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/toolcache"
)

// downloads answers each of its addresses once.
type downloads map[string][]byte

func (d downloads) RoundTrip(request *http.Request) (*http.Response, error) {
	body, exists := d[request.URL.String()]
	if !exists {
		return nil, errors.New("no route")
	}
	delete(d, request.URL.String())
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

func program(script string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte("#!/bin/sh\n" + script), Mode: 0o755}
}

func archiveOf(t *testing.T, tree fstest.MapFS) []byte {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	w := tar.NewWriter(compressed)
	require.NoError(t, errors.Join(w.AddFS(tree), w.Close(), compressed.Close()))
	return archive.Bytes()
}

// seed puts an entry with one program in the shared tool cache, as an admin would.
func (r *rig) seed(version, name, script string) string {
	entry := filepath.Join(version, toolcache.Arch)
	tree := fstest.MapFS{entry + "/" + name: program(script), entry + ".complete": {}}
	require.NoError(r.t, os.CopyFS(r.SharedTools.Dir, tree))
	return filepath.Join(r.SharedTools.Dir, entry)
}

func TestAHostedRunnersToolsAreInstalledWhenStepsNameThem(t *testing.T) {
	r := newRig(t, files{"install.sh": "# mvn is not needed\nif true; then gh; fi"})
	// The worker's own gh or pwsh must not count.
	r.hide("gh", "pwsh")
	gh := archiveOf(t, fstest.MapFS{"gh_2/bin/gh": program("echo the CLI")})
	r.SharedTools.Client = &http.Client{Transport: downloads{toolcache.GitHubCLI.URL(): gh[:len(gh)/2]}}
	result := r.run("\n  - run: sh ./install.sh")
	require.NotNil(t, result.Failed)
	assert.Contains(t, r.steps[0].Output, "An admin can put it in the tool cache, as gh/2.")
	assert.Empty(t, r.SharedTools.Entries(), "half a download is no entry")

	r.SharedTools.Client = &http.Client{Transport: downloads{toolcache.GitHubCLI.URL(): gh}}
	r.seed("pwsh/7.1.0", "pwsh", "echo seeded")
	for range 2 {
		result = r.run("\n  - run: sh ./install.sh\n  - {run: x, shell: pwsh}")
		require.Nil(t, result.Failed)
		assert.Equal(t, "the CLI\n", r.steps[1].Output)
		assert.Equal(t, "seeded\n", r.steps[2].Output)
		assert.Len(t, result.LastPath, 2)
	}
}

func TestStepsWriteOnlyToTheirCopyOfASharedTool(t *testing.T) {
	r := newRig(t, files{
		"use/action.yml": "runs: {using: node20, main: main.js}",
		"use/main.js": `const fs = require('fs')
			const dir = process.env.RUNNER_TOOL_CACHE + '/greet/1.0.0/' + process.arch
			fs.statSync(dir + '.complete')
			fs.appendFileSync(process.env.GITHUB_PATH, dir)
			fs.writeFileSync(dir + '/plugin', '')`,
	})
	shared := r.seed("greet/1.0.0", "greet", "echo hello")
	require.Nil(t, r.run(`
  - uses: ./use
  - run: greet; echo 'echo changed' >"$(command -v greet)"; ! touch /handoff/tool-cache/new 2>/dev/null`).Failed)
	assert.Equal(t, "hello\n", r.steps[1].Output)
	assert.NoFileExists(t, shared+"/plugin")
	content, err := os.ReadFile(shared + "/greet")
	require.NoError(t, err)
	assert.Contains(t, string(content), "echo hello")
}

func TestAnActionGetsTheNodeThatItNames(t *testing.T) {
	r := newRig(t, files{
		"old/action.yml": "runs: {using: node16, main: main.js}",
		"new/action.yml": "runs: {using: node24, main: main.js}",
	})
	r.hide("node")
	r.seed("node/20.1.0", "bin/node", "echo twenty")
	result := r.run("\n  - uses: ./old\n  - uses: ./new")
	assert.Equal(t, "twenty\n", r.steps[0].Output)
	assert.Contains(t, result.Failed.Output, "needs Node.js 24")

	r.seed("node/24.1.0", "bin/node", "echo twenty-four")
	require.Nil(t, r.run("\n  - uses: ./new").Failed)
	assert.Equal(t, "twenty-four\n", r.steps[0].Output)
}

func TestTheJobsEnvAndDefaultsApply(t *testing.T) {
	r := newRig(t, files{"app/file": ""})
	r.Variables = map[string]string{"HOST": "db"}
	result := r.run(`
  - uses: docker/setup-buildx-action@v3
  - run: echo $A $B $PWD; echo B=step >>$GITHUB_ENV
  snapshot: mine
  env: {A: "${{ vars.HOST }}", B: job}
  defaults: {run: {working-directory: app}}
env: {A: workflow, C: workflow}
defaults: {run: {working-directory: absent}}`)
	require.Nil(t, result.Failed)
	assert.Equal(t, "db job /workspace/app\n", r.steps[1].Output)
	assert.Subset(t, result.Env, []string{"A=db", "B=step", "C=workflow"})
}
