package sarif

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

const sample = `{"version": "2.1.0", "runs": [{
"tool": {"driver": {"name": "lint", "rules": [
	{"id": "strict", "defaultConfiguration": {"level": "error"}, "shortDescription": {"text": "Described"}},
	{"id": "mild", "defaultConfiguration": {"level": "note"}}]}},
"originalUriBaseIds": {"ROOT": {"uri": "file:///workspace/"}, "SRC": {"uri": "src/", "uriBaseId": "ROOT"}},
"artifacts": [{"location": {"uri": "./listed.go"}}],
"results": [
	{"ruleIndex": 0, "locations": [{"physicalLocation": {
		"artifactLocation": {"uri": "a%20b.go", "uriBaseId": "SRC"}, "region": {"startLine": 3}}}, {}]},
	{"ruleId": "mild"},
	{"ruleId": "mild", "level": "warning", "message": {"text": "Raised"}, "suppressions": [{"kind": "inSource"}],
		"locations": [{"physicalLocation": {"artifactLocation": {"index": 0}}}]},
	{"ruleId": "other", "ruleIndex": 9, "suppressions": [{"status": "rejected"}],
		"locations": [{"physicalLocation": {"artifactLocation": {"uri": "100%.go", "uriBaseId": "%SRCROOT%"}}}]},
	{"ruleId": "strict", "kind": "pass"},
	{"ruleId": "strict", "baselineState": "absent"}
]}]}`

func TestParse(t *testing.T) {
	report, err := Parse([]byte("\ufeff"+sample), "/workspace")
	require.NoError(t, err)
	assert.Equal(t, Report{Tools: []string{"lint"}, Notes: 1, Results: []Result{
		{Tool: "lint", Rule: "strict", Path: "src/a b.go", Line: 3, Message: "Described", IsError: true},
		{Tool: "lint", Rule: "mild", Path: "listed.go", Message: "Raised", Suppressed: true},
		{Tool: "lint", Rule: "other", Path: "100%.go"},
	}}, report)
}

func TestAReportOfNoFinishedScanIsAnError(t *testing.T) {
	withRun := func(run string) string { return `{"version": "2.1.0", "runs": [` + run + `]}` }
	failed := withRun(`{"results": [], "invocations": [{"executionSuccessful": false}]}`)
	tooMany := withRun(`{"results": [` + strings.Repeat("{},", maxResults) + `{}]}`)
	for content, want := range map[string]string{
		"": "not valid", "{}": "not valid", sample[:200]: "not valid", withRun(""): "no scan",
		withRun(`{"results": null}`): "did not finish", failed: "did not finish", tooMany: "more than 10000",
	} {
		_, err := Parse([]byte(content), "/workspace")
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, content string) {
		report, _ := Parse([]byte(content), "/workspace")
		scan := Scan{Results: report.Results, Files: fstest.MapFS{"listed.go": {Data: []byte("a\nb")}}}
		assert.Empty(t, Introduced(scan, scan))
	})
}

type files = map[string]string

// scanOf reports each line that has "eval". A line "allow" suppresses the next one.
func scanOf(contents files) Scan {
	tree := fstest.MapFS{}
	scan := Scan{Files: tree}
	for path, text := range contents {
		tree[path] = &fstest.MapFile{Data: []byte(text)}
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			if strings.Contains(line, "eval") {
				scan.Results = append(scan.Results, Result{
					Tool: "lint", Rule: "R", Path: path, Line: i + 1, Message: "Unsafe",
					Suppressed: i > 0 && lines[i-1] == "allow",
				})
			}
		}
	}
	return scan
}

func described(findings []task.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, fmt.Sprintf("%s:%d %s", f.Path, f.Line, f.Message))
	}
	return all
}

func TestOnlyWhatTheChangeIntroducedIsFound(t *testing.T) {
	const old = "a\neval(x)\nb\nallow\neval(y)\n"
	for name, c := range map[string]struct {
		head files
		want []string
	}{
		"moved down":  {files{"f": "\n\n" + old}, nil},
		"reformatted": {files{"f": "c\r\n\teval( x )\r\nd"}, nil},
		"renamed":     {files{"g": old}, nil},
		"moved out":   {files{"f": "a\nb", "g": "eval(x)"}, nil},
		"replaced":    {files{"f": "a\neval(z)\nb"}, []string{"f:2 lint R: Unsafe"}},
		"copied up":   {files{"f": "eval(x)\nc\n" + old}, []string{"f:1 lint R: Unsafe"}},
		"copied out":  {files{"e": "a\neval(x)\nb", "f": old}, []string{"e:2 lint R: Unsafe"}},
		"uncovered":   {files{"f": "eval(y)"}, []string{"f:1 lint R: Unsafe"}},
		"suppressed":  {files{"f": "a\nallow\neval(x)"}, []string{"f:3 The change suppresses lint R: Unsafe"}},
	} {
		assert.Equal(t, c.want, described(Introduced(scanOf(files{"f": old}), scanOf(c.head))), name)
	}
}

func TestAFindingKeepsItsKeyWhenItMoves(t *testing.T) {
	first := Introduced(scanOf(nil), scanOf(files{"f": "eval(x)\neval(x)"}))
	second := Introduced(scanOf(nil), scanOf(files{"f": "a\n  eval(x)"}))
	assert.Equal(t, first[0].Key, second[0].Key)
	assert.NotEqual(t, first[0].Key, first[1].Key)
}

func TestSilencingAScannerIsAFinding(t *testing.T) {
	assert.Nil(t, SilencingOf([]string{"lint"}))
	silencing := SilencingOf([]string{"Semgrep OSS", "zizmor"})
	silencing.AddHunk("ci.yml", 7, "a # zizmor: ignore[x]\n", "  a # zizmor: ignore[x]\nb # zizmor: ignore[x]\n")
	silencing.AddHunk("a.py", 1, "", "# nosemgrep\neval(x)\nok # nosec\n")
	silencing.AddHunk("README.md", 1, "", "Write `# nosemgrep`.\n")
	assert.Equal(t, []string{
		"ci.yml:8 The change adds a comment that silences zizmor.",
		".semgrepignore:0 The change edits the file that tells semgrep what to ignore.",
	}, described(silencing.Findings([]string{"a.py", ".semgrepignore"}, []task.Finding{{Path: "a.py", Line: 2}})))
}

func TestOnlyAScannersOwnExitCodeIsExcused(t *testing.T) {
	for script, want := range map[string]bool{
		"scan -out=out/r.sarif ./...":          true,
		"mkdir out\nscan > 'out/r.sarif'":      true,
		`cd out && scan --output "r.sarif"`:    true,
		"scan -o out/r.sarif && make test":     false,
		"scan -o out/r.sarif\nmake test":       false,
		"scan -o out/r.sarif; cat out/r.sarif": false,
		"make test | scan -o out/r.sarif":      false,
		"(scan; make test) > out/r.sarif":      false,
		"make lint":                            false,
		"scan -o 'out/r.sarif":                 false,
	} {
		assert.Equal(t, want, EndsWithScanner(script, "out/r.sarif"), script)
	}
}
