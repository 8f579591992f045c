package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/sarif"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// codeScanner reports what the checks that write SARIF find in the task's commit, and not in its base.
type codeScanner struct {
	checks *checker
	mask   func(string) string
}

func (c codeScanner) report(ctx context.Context) (task.ToolReport, error) {
	report := task.ToolReport{Tool: task.CodeScanning}
	if !c.checks.task.Rules.WritesSARIF() {
		report.NotChecked = "No check writes SARIF any longer."
		return report, nil
	}
	var gaps, tools, scanned []string
	for _, check := range c.checks.task.Rules.Checks {
		if check.SARIF == "" {
			continue
		}
		head := scanOf(check, c.checks.headRuns)
		tools = append(tools, head.Tools...)
		findings, problem, err := c.introduced(ctx, check, head)
		if err != nil {
			return report, fmt.Errorf("comparing the findings of the check %q with the base's: %w", check.Name, err)
		}
		for _, finding := range findings {
			finding.Part = check.Name
			report.Findings = append(report.Findings, finding)
		}
		if problem == "" {
			scanned = append(scanned, check.Name)
		} else {
			gaps = append(gaps, fmt.Sprintf("The check “%s” %s.", check.Name, problem))
		}
	}
	silenced, err := c.silenced(ctx, tools, report.Findings)
	if err != nil {
		return report, fmt.Errorf("looking for silenced scanners: %w", err)
	}
	report.Findings = append(report.Findings, silenced...)
	edited, err := c.editedRules(ctx, tools, silenced)
	if err != nil {
		return report, fmt.Errorf("looking for edits to scanners' rules: %w", err)
	}
	report.Findings = append(report.Findings, edited...)
	report.NotChecked = strings.Join(gaps, " ")
	report.Covers = func(earlier task.Finding) bool { return slices.Contains(scanned, earlier.Part) }
	return maskReport(report, c.mask), nil
}

// introduced returns the check's new findings, or else why they are unknown. It runs the base only if it must.
func (c codeScanner) introduced(
	ctx context.Context, check task.Check, head scan,
) (_ []task.Finding, problem string, _ error) {
	if head.Problem != "" || len(head.Results) == 0 {
		return nil, head.Problem, nil
	}
	baseRuns, err := c.checks.onBase(ctx)
	if err != nil {
		return nil, "", err
	}
	base := scanOf(check, baseRuns)
	if base.Problem != "" {
		return nil, fmt.Sprintf("has %s, which may be old, because on the base it %s",
			task.Count(len(head.Results), "finding"), base.Problem), nil
	}
	before := c.checks.branch.Mirror.Tree(ctx, c.checks.task.DiffBase())
	after := c.checks.branch.Mirror.Tree(ctx, c.checks.task.HeadSHA)
	findings := sarif.Introduced(
		sarif.Scan{Results: base.Results, Files: before}, sarif.Scan{Results: head.Results, Files: after})
	return findings, "", errors.Join(before.Err(), after.Err())
}

func (c codeScanner) silenced(ctx context.Context, tools []string, reported []task.Finding) ([]task.Finding, error) {
	silencing := sarif.SilencingOf(tools)
	if silencing == nil {
		return nil, nil
	}
	mirror := c.checks.branch.Mirror
	t := c.checks.task
	changed, err := mirror.ChangedPaths(ctx, t.DiffBase(), t.HeadSHA)
	if err != nil {
		return nil, err
	}
	err = mirror.EachHunk(ctx, t.DiffBase(), t.HeadSHA, 0, func(hunk git.Hunk) error {
		silencing.AddHunk(hunk.Path, hunk.Line, hunk.Before, hunk.After)
		return nil
	})
	return silencing.Findings(changed, reported), err
}

// editedRules reports the changed files that a scanner's command names as its settings, unless they are reported.
func (c codeScanner) editedRules(
	ctx context.Context, tools []string, reported []task.Finding,
) (findings []task.Finding, _ error) {
	if len(tools) == 0 {
		return nil, nil // No scanner ran.
	}
	t := c.checks.task
	changed, err := c.checks.branch.Mirror.ChangedPaths(ctx, t.DiffBase(), t.HeadSHA)
	for _, check := range t.Rules.Checks {
		for _, file := range evidence.ChangedSettings(check.Run, changed) {
			key := task.ConcernKey(file)
			isSame := func(f task.Finding) bool { return f.Key == key }
			if check.SARIF != "" && !slices.ContainsFunc(slices.Concat(reported, findings), isSame) {
				findings = append(findings, task.Finding{
					Tool: task.CodeScanning, Key: key, Path: file,
					Message: "The change edits the rules or settings of the check “" + check.Name + "”.",
				})
			}
		}
	}
	return findings, err
}

// scanOf finds a check's scan among the runs on one tree.
func scanOf(check task.Check, runs []checkRun) scan {
	for _, run := range runs {
		var found scan
		if run.Result.Command == check.Run && json.Unmarshal(run.Payload, &found) == nil && found.Path == check.SARIF {
			return found
		}
	}
	return scan{Problem: "did not run"}
}

// needsCodeScanning reports whether a check writes SARIF, or once did and has left findings open.
func needsCodeScanning(t task.Task) bool {
	isFromCheck := func(f task.Finding) bool { return f.Tool == task.CodeScanning && f.Source == "" }
	return t.Rules.Tools.CodeScanning &&
		(t.Rules.WritesSARIF() || slices.ContainsFunc(t.OpenFindings(), isFromCheck))
}

// maskReport hides the task's secrets in a report.
func maskReport(report task.ToolReport, mask func(string) string) task.ToolReport {
	report.NotChecked = mask(report.NotChecked)
	for i, finding := range report.Findings {
		report.Findings[i].Path = mask(finding.Path)
		report.Findings[i].Message = mask(finding.Message)
		report.Findings[i].Part = mask(finding.Part)
	}
	return report
}
