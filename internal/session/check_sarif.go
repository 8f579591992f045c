package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/sarif"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
)

const (
	maxScanMessage = 300
	// exitForResults is how most scanners say that they found something. Higher codes often mean that the scan failed.
	exitForResults = 1
)

// scan is the payload of a check that writes SARIF.
type scan struct {
	sarif.Report
	Path string `json:"path"`
	// Problem says why there is no report. It completes a sentence that starts with the check's name.
	Problem string `json:"problem,omitempty"`
}

// checksToRun returns the rules' checks. While code scanning is off, a scanner is an ordinary check.
func checksToRun(rules task.Rules) (checks []task.Check) {
	for _, check := range rules.Checks {
		if !rules.Tools.CodeScanning {
			check.SARIF = ""
		}
		checks = append(checks, check)
	}
	return checks
}

// runAndCollect runs a check, and reads the SARIF file that it writes, if it has one.
func (r checkRunner) runAndCollect(ctx context.Context, in environment.Ready, check task.Check) (checkRun, error) {
	if check.SARIF == "" {
		return r.run(ctx, in, check)
	}
	// A file that the commit or the setup steps left there must not pass for the scanner's.
	unusable := in.RemoveOutput(ctx, check.SARIF)
	run, err := r.run(ctx, in, check)
	if err != nil {
		return checkRun{}, err
	}
	result := &run.Result
	found := scan{Path: check.SARIF}
	if unusable == nil {
		found.Report, unusable = r.readReport(ctx, in, check.SARIF)
	}
	_, isAboutFile := errors.AsType[workspace.OutputError](unusable)
	switch {
	case result.ExitCode == nil:
		found = scan{Path: check.SARIF, Problem: "did not finish"}
	case isAboutFile:
		found.Problem = fmt.Sprintf("left no usable %s: %v", check.SARIF, unusable)
	case unusable != nil:
		return checkRun{}, unusable
	case *result.ExitCode == exitForResults && found.HasOpenResults() && sarif.EndsWithScanner(check.Run, check.SARIF):
		// Many scanners exit with an error for any result, however old. New ones reach the agent as findings.
		result.Passed = true
		result.Outcome += ", for the scanner's results"
	}
	run.Payload, err = json.Marshal(found)
	return run, err
}

// readReport returns a report that is fit to store: masked, and with short messages.
func (r checkRunner) readReport(ctx context.Context, in environment.Ready, path string) (sarif.Report, error) {
	content, err := in.ReadOutput(ctx, path, sarif.MaxBytes)
	if err != nil {
		return sarif.Report{}, err
	}
	report, err := sarif.Parse(content, in.Root())
	if err != nil {
		return report, workspace.OutputError(r.mask(err.Error()))
	}
	for i, result := range report.Results {
		oneLine := strings.Join(strings.Fields(r.mask(result.Message)), " ")
		report.Results[i].Message = untrusted.Line(oneLine, maxScanMessage)
		report.Results[i].Path = r.mask(result.Path)
	}
	return report, nil
}
