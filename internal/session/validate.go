package session

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// validatingTool looks at the task's commit. A tool that cannot look says so in the report's NotChecked. An error is a
// fault of the session, which then runs the checks and the tools again.
type validatingTool func(context.Context) (task.ToolReport, error)

// validate runs the checks and the tools of Rules.Tools on the task's commit. The tools run even if there is no check.
func (s *session) validate(
	ctx context.Context, checks *checker, report evidence.Report,
) (finished task.LocalChecksFinished, _ error) {
	alongside := s.toolsAlongsideChecks()
	reports := make([]task.ToolReport, len(alongside))
	group, groupCtx := errgroup.WithContext(ctx)
	start := func(do func() error) { group.Go(func() error { return fault.CatchPanic(do) }) }
	for i, tool := range alongside {
		start(func() (err error) {
			reports[i], err = tool(groupCtx)
			return err
		})
	}
	start(func() (err error) {
		finished, err = checks.judge(groupCtx, report)
		return err
	})
	if err := group.Wait(); err != nil {
		return finished, err
	}
	if needsCodeScanning(s.task) {
		scanned, err := codeScanner{checks: checks, mask: s.mask}.report(ctx)
		if err != nil {
			return finished, err
		}
		reports = append(reports, scanned)
	}
	finished.Reports = reports
	if !wantsSecondOpinion(s.task, finished) {
		return finished, nil
	}
	started := task.SecondOpinionStarted{Commit: finished.Commit, Results: finished.Results, Reports: reports}
	if err := s.save(ctx, store.Progress{Fact: started}); err != nil {
		return finished, err
	}
	opinion, err := secondOpinion{session: s, passed: finished.Results, setup: checks.sharedSetup}.report(ctx)
	finished.Reports = append(finished.Reports, opinion)
	return finished, err
}

// toolsAlongsideChecks returns the tools that run at the same time as the checks. They must not change the session, so
// they log with note, and not with save.
func (s *session) toolsAlongsideChecks() (tools []validatingTool) {
	if s.task.Rules.Tools.SecretScanning {
		tools = append(tools, secretScan(s.branch, s.task))
	}
	if s.task.Rules.Tools.DependencyCheck {
		dependencies := dependencyChecker{task: s.task, branch: s.branch, settings: s.runner.Settings, mask: s.mask}
		tools = append(tools, dependencies.report)
	}
	return tools
}
