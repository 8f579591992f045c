package repoconfig_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/repoconfig"
)

func TestWorkflowRisks(t *testing.T) {
	const (
		plain = "jobs: {a: {runs-on: ubuntu-latest, steps: [{run: 'make ${{ secrets.GITHUB_TOKEN }} ${{ " +
			"inputs.secrets }} # no secrets'}]}}"
		secret = "jobs: {a: {runs-on: ubuntu-latest, env: {K: '${{ secrets.KEY }}'}}}"
	)
	// A | separates the files of a case.
	for _, tc := range []struct{ workflows, want string }{
		{"on: [push, pull_request]\n" + plain, ""},
		{"\ufeffon: push\r\n" + secret + "\r\n", "0.yml, which uses secrets"},
		{"on: push\nenv: {ALL: '${{ toJSON(secrets) }}'}\n" + plain, "secrets"},
		{"on: {push: {branches: [main]}}\n" + secret, ""},
		{"on: {push: {branches: ['*']}}\n" + secret, ""},
		{"on: {push: {branches: ['**']}}\n" + secret, "secrets"},
		{"on: {push: {branches: ['cop**']}}\n" + secret, "secrets"},
		{"on: {push: {branches: ['**', '!copilot/**']}}\n" + secret, ""},
		{"on: {push: {branches-ignore: ['copilot/*']}}\n" + secret, ""},
		{"on: {push: {tags: ['v*']}}\n" + secret, ""},
		{"on: {pull_request: {branches: [main]}}\n" + secret, "secrets"},
		{"on: {pull_request: {types: [closed]}}\n" + secret, ""},
		{"on: {schedule: [{cron: '0 0 * * *'}]}\n" + secret, ""},
		{"on:\n  pull_request_target:\n" + plain, "write permissions"},
		{"on: push\npermissions: {contents: write}\n" + plain, "write permissions"},
		{"on: push\npermissions: {contents: Write}\n" + plain, "write permissions"},
		{"on: push\njobs: {a: {permissions: write-all}}", "write permissions"},
		{"on: push\njobs: {a: {runs-on: [self-hosted, linux]}}", "self-hosted"},
		{"on: push\njobs: {a: {runs-on: {group: big}}}", "self-hosted"},
		{"on: push\njobs: {a: {uses: o/r/w.yml@v1, secrets: inherit}}", "secrets"},
		{"on: push\njobs: {a: {runs-on: '${{ matrix.os }}', strategy: {matrix: {os: [ubuntu-24.04, macos-15]}}}}", ""},
		{
			"on: push\njobs: {a: {runs-on: '${{ matrix.os }}', strategy: {matrix: {os: [ubuntu-24.04], include: " +
				"[{os: mine}]}}}}",
			"self-hosted",
		},
		{
			"on: push\njobs: {a: {uses: ./.github/workflows/1.yml}}|on: workflow_call\njobs: {a: {runs-on: mine}}",
			"1.yml",
		},
		{"name: CI\non: push\n" + plain + "|on: {workflow_run: {workflows: [CI]}}\n" + secret, "1.yml"},
		{"on: push\njobs: {a: {uses: o/r/.github/workflows/w.yml@v1}}", "another repository"},
		{"on: push\njobs: {a: {runs-on: ubuntu-onprem-gpu}}", "self-hosted"},
		{"on: push\njobs: {a: {runs-on: ubuntu-24.04-gpu}}", "self-hosted"},
		{
			"on: push\njobs: {a: {runs-on: ubuntu-24.04-arm}, b: {runs-on: windows-2025}, c: {runs-on: " +
				"macos-15-xlarge}}",
			"",
		},
		{"on: [push", "could not be read"},
	} {
		files := fstest.MapFS{}
		for i, content := range strings.Split(tc.workflows, "|") {
			files[".github/workflows/"+string(rune('0'+i))+".yml"] = &fstest.MapFile{Data: []byte(content)}
		}
		push := repoconfig.Push{Branch: "copilot/x", Base: "main", TokenWrites: func() bool { return false }}
		risks := strings.Join(repoconfig.WorkflowRisks(files, push), " ")
		if tc.want == "" {
			assert.Empty(t, risks, tc.workflows)
		} else {
			assert.Contains(t, risks, tc.want, tc.workflows)
		}
	}
}

func TestAWorkflowWithNoPermissionsHasTheRepositorysDefault(t *testing.T) {
	push := repoconfig.Push{Branch: "copilot/x", TokenWrites: func() bool { return true }}
	for permissions, risks := range map[string]int{"": 1, "permissions: {}": 0, "permissions: read-all": 0} {
		files := fstest.MapFS{
			".github/workflows/ci.yaml": {
				Data: []byte("on: push\njobs: {a: {runs-on: ubuntu-latest}}\n" + permissions),
			},
		}
		assert.Len(t, repoconfig.WorkflowRisks(files, push), risks, permissions)
	}
}

func TestTheDefaultBranchsWorkflowsCountWhateverTheBase(t *testing.T) {
	head := fstest.MapFS{
		".github/workflows/ci.yml": {Data: []byte("name: CI\non: push\njobs: {a: {runs-on: ubuntu-latest}}")},
	}
	for on, risks := range map[string]int{
		"{workflow_run: {workflows: [CI]}}": 1, "{workflow_run: {workflows: [Other]}}": 0,
		"pull_request_target": 1, "{pull_request_target: {branches: [main]}}": 0, "[push, pull_request, create]": 0,
	} {
		push := repoconfig.Push{Branch: "copilot/x", Base: "release", TokenWrites: func() bool { return false }}
		push.Default = fstest.MapFS{
			".github/workflows/deploy.yml": {Data: []byte("on: " + on + "\njobs: {a: {runs-on: self-hosted}}")},
		}
		assert.Len(t, repoconfig.WorkflowRisks(head, push), risks, on)
	}
}
