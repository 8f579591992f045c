package publish

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/task"
)

// tally sorts a commit's checks on GitHub by what the task does about them.
type tally struct {
	// finished checks have passed or failed. expected ones are required and have not reported. waiting ones wait for a
	// person. ignored ones are named in the repository's settings.
	finished, running, expected, waiting, ignored []github.Check
	// toRerun were cut short, and have not had their rerun.
	toRerun []github.Check
}

func (s tally) failed() bool { return slices.ContainsFunc(s.finished, hasFailed) }

// countsAgain reports whether an unfinished check is one that the verdict ignored.
func (s tally) countsAgain(v task.Verdict) bool {
	unfinished := checkNames(s.running, s.expected, s.waiting)
	return slices.ContainsFunc(v.Results, func(r task.CheckResult) bool {
		return r.Ignored && slices.Contains(unfinished, r.Name)
	})
}

func hasFailed(check github.Check) bool { return check.State == github.CheckFailed }

func tallyChecks(t task.Task, report github.CheckReport, ignoredNames []string) tally {
	var s tally
	var cutShort []github.Check
	for _, check := range report.Checks {
		predatesRetitle := hasFailed(check) && t.Verdict.PredatesRetitle(check.Name, check.URL)
		switch {
		case slices.ContainsFunc(ignoredNames, func(name string) bool { return strings.EqualFold(name, check.Name) }):
			s.ignored = append(s.ignored, check)
		case !check.HasReported():
			// A required check may start only with a pull request, and GitHub starts none on one that conflicts.
			if t.PullRequest.Exists() && !t.Conflicted {
				s.expected = append(s.expected, check)
			}
		case check.State == github.CheckWaiting:
			s.waiting = append(s.waiting, check)
		// A check of the title starts again when the title changes, and GitHub may go on listing its old run.
		case predatesRetitle && ranSinceRetitle(t, check, report):
		case check.State == github.CheckPending, predatesRetitle && inStartGrace(t):
			s.running = append(s.running, check)
		case check.WasCutShort():
			cutShort = append(cutShort, check)
		case hasFailed(check) && awaitsRerun(check, t.Verdict.Reruns):
			s.running = append(s.running, check)
		default:
			s.finished = append(s.finished, check)
		}
	}
	// A failure cancels the rest of its matrix. Rerunning those jobs would only delay the revision, and their logs
	// would crowd out the one that matters.
	if !s.failed() {
		for _, check := range cutShort {
			s.addCutShort(check, t.Verdict.Reruns)
		}
	}
	return s
}

func (s *tally) addCutShort(check github.Check, reruns map[string]task.Rerun) {
	_, tried := reruns[check.Name]
	switch {
	case check.InActiveRun(), awaitsRerun(check, reruns): // GitHub reruns nothing in a workflow run that is active.
		s.running = append(s.running, check)
	case tried:
		s.finished = append(s.finished, check)
	default:
		s.toRerun = append(s.toRerun, check)
	}
}

func ranSinceRetitle(t task.Task, old github.Check, report github.CheckReport) bool {
	return slices.ContainsFunc(report.Checks, func(other github.Check) bool {
		return other.Name == old.Name && other.RunID > old.RunID && !t.Verdict.PredatesRetitle(other.Name, other.URL)
	})
}
