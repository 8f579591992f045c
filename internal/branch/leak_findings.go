package branch

import (
	"context"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// SecretReport scans the task's whole change and its commits' messages. Unlike the scan before a push, it includes what
// has been pushed, so that a credential which a person approved is not taken for fixed.
func (b *Branch) SecretReport(ctx context.Context, t task.Task) (task.ToolReport, error) {
	report := task.ToolReport{Tool: task.SecretScanning}
	s := b.newLeakScan(t)
	s.published = slices.Compact([]string{t.Target(), t.BaseSHA})
	if err := s.scanCommit(ctx, git.LoggedCommit{SHA: t.HeadSHA, Parents: []string{t.DiffBase()}}, ""); err != nil {
		return report, err
	}
	commits, err := b.Mirror.CommitsBeyond(ctx, t.HeadSHA, s.published)
	if err != nil {
		return report, fmt.Errorf("listing the task's commits: %w", err)
	}
	for _, commit := range commits {
		if err := s.scanHunk(ctx, git.Hunk{Line: 1, After: commit.Message}, ""); err != nil {
			return report, err
		}
	}
	report.Findings = LeakFindings(s.leaks)
	if len(s.leaks) == maxLeaks {
		report.NotChecked = fmt.Sprintf("The scan stopped after %d findings.", maxLeaks)
	}
	return report, nil
}

// LeakFindings returns a finding for each leak. A key leaves out the line, which may move, and anything of the value.
func LeakFindings(leaks []Leak) (findings []task.Finding) {
	counts := map[string]int{}
	for _, leak := range leaks {
		kind := leak.Rule + " " + leak.Path
		counts[kind]++
		finding := task.Finding{
			Tool: task.SecretScanning, Key: task.ConcernKey(fmt.Sprint(kind, " ", counts[kind])),
			Path: leak.Path, Line: leak.Line, Message: "This may be a credential (" + leak.Rule + ").",
		}
		if leak.Path == "" {
			finding.Line = 0
			finding.Message = leak.Reason()
		}
		findings = append(findings, finding)
	}
	return findings
}
