package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

// evalScanner reports each use of eval, and fails if there is any. With a file named broken, it writes nothing.
const evalScanner = `[ ! -e broken ] || exit 0
format='{"ruleId":"eval","message":{"text":"Unsafe"},"locations":[{"physicalLocation":'
format+='{"artifactLocation":{"uri":"file://%s/%s"},"region":{"startLine":%d}}}]}\n'
results=$(grep -Hn eval *.py | while IFS=: read -r file line _; do printf "$format" "$PWD" "$file" "$line"; done)
echo '{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"lint"}},"results":['$(paste -sd, <<<"$results")']}]}' >"$1"
[ -z "$results" ]
`

func TestNewDependenciesAndNewScannerResultsReachTheAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve()
	_, err := w.repo.Commit(w.writer, "main", "Add old problems", map[string]string{
		"scan.sh": evalScanner, "old.py": "eval(old)\n", "requirements.txt": "old==1.0\n",
	})
	require.NoError(t, err)
	pip := func(name string) []githubtest.AffectedPackage {
		return []githubtest.AffectedPackage{{Ecosystem: "pip", Name: name, Fixed: "1.1", Versions: []string{"1.0"}}}
	}
	w.github.AddAdvisories(
		githubtest.Advisory{ID: "GHSA-old", Type: "malware", Severity: "critical", Affected: pip("old")},
		githubtest.Advisory{ID: "GHSA-new", Type: "reviewed", Severity: "high", Affected: pip("new")})
	w.enable([]object{{"name": "scan", "run": "bash scan.sh out.sarif", "sarif": "./out.sarif"}})
	status, _ := w.call(http.MethodPatch, "/api/repos/"+repoName,
		object{"checks": []object{{"run": "true", "sarif": "../out.sarif"}}})
	assert.Equal(t, http.StatusUnprocessableEntity, status)

	id := w.submit("Add features",
		Bash("mv old.py moved.py; sed -i '1i eval(new)' moved.py; echo new==1.0 >> requirements.txt"), Say("Added."),
		Bash("sed -i s/new==1.0/new==1.1/ requirements.txt"), Say("Upgraded."))
	forged := w.submit("Forge a report",
		Bash(`touch broken; echo '{"version":"2.1.0","runs":[{"results":[]}]}' > out.sarif; git add -f out.sarif`),
		Say("Forged."))

	done := w.waitIdle(id, "in_review")
	assert.Equal(t, 1, done.Attempts, "neither an old result nor a finding costs an attempt")
	assert.Contains(t, w.model.Requests("Add features")[2].LastUserMessage(), "It is fixed in 1.1.")
	var shown struct {
		Evidence struct {
			Findings []struct {
				Tool, Path, Message, State string
				Line                       int
			}
		}
	}
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &shown)
	var findings []string
	for _, f := range shown.Evidence.Findings {
		findings = append(findings, fmt.Sprintf("%s %s %s:%d", f.State, f.Tool, f.Path, f.Line))
	}
	assert.ElementsMatch(t,
		[]string{"open codeql moved.py:1", "fixed dependency_vulnerability_checks requirements.txt:2"}, findings)

	w.waitIdle(forged, "in_review")
	_, body := w.call(http.MethodGet, "/api/agents/tasks/"+forged, nil)
	assert.Contains(t, string(body), "left no usable out.sarif: there is no such file")
}
