package setup_test

import (
	"bufio"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const toolServer = `
const server = require('http').createServer((_, response) =>
				response.end(require('child_process').execSync('tar -cz greet')))
server.listen(0, '127.0.0.1', () => console.log('http://127.0.0.1:' + server.address().port))`

var setupGreet = files{
	"setup/action.yml": `
inputs:
  tool-url: {required: true}
  version: {default: 1.2.3}
  token: {default: "${{ github.server_url == 'https://github.com' && github.token || '' }}"}
runs: {using: node24, pre: pre.mjs, main: main.mjs, post: post.mjs, post-if: success()}`,
	"setup/pre.mjs": `import * as core from '@actions/core'; core.saveState('early', 'from pre')`,
	"setup/main.mjs": `
import * as core from '@actions/core'
import * as cache from '@actions/tool-cache'
import {chmodSync} from 'fs'
const version = core.getInput('version')
let dir = cache.find('greet', version)
core.setOutput('cached', dir !== '')
if (!dir) {
  const archive = await cache.downloadTool(core.getInput('tool-url'), undefined, core.getInput('token') || undefined)
  dir = await cache.cacheDir(await cache.extractTar(archive), 'greet', version)
  chmodSync(dir + '/greet', 0o755)
}
core.addPath(dir)
core.exportVariable('GREETING', 'hello')
core.saveState('late', 'from main')`,
	"setup/post.mjs": `import * as core from '@actions/core'
			core.setFailed(core.getState('early') + ', ' + core.getState('late'))`,
}

func TestActionsOnTheRealToolkit(t *testing.T) {
	modules, err := filepath.Abs("../../../playwright/node_modules")
	require.NoError(t, err)
	require.DirExists(t, modules+"/@actions/tool-cache", "run npm ci in playwright/")
	r := newRig(t, files{"greet": "#!/bin/sh\necho $GREETING $1\n", "wrapper/action.yaml": `
inputs: {Who: {default: world}}
outputs: {said: {value: "${{ steps.say.outputs.text }}, cached: ${{ steps.tool.outputs.cached }}"}}
runs:
  using: composite
  steps:
  - {id: tool, uses: acme/greet/setup@v1, with: {tool-url: "${{ vars.URL }}"}}
  - {id: say, shell: sh, run: 'echo "text=$(greet ${{ inputs.who }})" >>$GITHUB_OUTPUT'}`,
	}, sandbox.Mount{Host: modules, Inside: "/node_modules"})
	server := r.box.Start(sandbox.Command{Args: []string{"node", "-e", toolServer}}, io.Discard)
	defer server.Close()
	url, err := bufio.NewReader(server).ReadString('\n')
	require.NoError(t, err)
	r.Variables = map[string]string{"URL": strings.TrimSpace(url)}
	r.actions = map[string]files{"acme/greet@v1": setupGreet}

	result := r.run(`
  - {id: a, uses: ./wrapper}
  - {id: b, uses: ./wrapper, with: {WHO: again}}
  - run: echo "${{ steps.a.outputs.said }}; ${{ steps.b.outputs.said }}"`)
	require.Nil(t, result.Failed)
	assert.Equal(t, []string{"success", "success", "success", "failure", "failure"}, r.outcomes())
	assert.Equal(t, "hello world, cached: false; hello again, cached: true\n", r.steps[2].Output)
	assert.Contains(t, r.steps[3].Output, "Error: from pre, from main")
	assert.Contains(t, result.Env, "GREETING=hello")
	assert.Regexp(t, `^/handoff/home/.runner/tools/greet/1.2.3/\w+$`, strings.Join(result.Path, ":"))
}
