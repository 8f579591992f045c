package githubtest

import (
	"context"
	"strings"
)

// CI stands for a workflow with one job, which runs on every push to any branch.
type CI struct {
	// Name is the name of its check run.
	Name string
	// Run judges a commit in the background. Its output becomes the job's log, and an error fails the job.
	// The context ends when the server closes.
	Run func(ctx context.Context, push Push) (output string, err error)
}

// Push is a commit for CI to judge. Dir is a checkout of it, which lasts until Run returns.
type Push struct{ Branch, SHA, Dir string }

func (r *Repo) startCI(branch, sha string) {
	ci := r.config.CI
	id := r.addCheckRun(sha, CheckRun{Name: ci.Name}).id
	r.server.background(func() {
		var output string
		err := r.inCheckout(sha, func(dir string) (err error) {
			output, err = ci.Run(r.server.ctx, Push{Branch: branch, SHA: sha, Dir: dir})
			return err
		})
		conclusion := "success"
		if err != nil {
			conclusion = "failure"
		}
		r.FinishCheckRun(id, conclusion, ActionsLog(ci.Name, output, err))
	})
}

// ActionsLog dresses a step's output as an Actions job log, with timestamps, colour and clean-up.
// Failure is nil for a job that passed.
func ActionsLog(step, output string, failure error) string {
	plain := "##[group]Run " + step + "\n\x1b[36;1m" + step + "\x1b[0m\n##[endgroup]\n" + strings.TrimRight(output, "\n") + "\n"
	if failure != nil {
		plain += "##[error]" + failure.Error() + "\n"
	}
	plain += "Post job cleanup.\n[command]/usr/bin/git version\nCleaning up orphan processes\n"

	var log strings.Builder
	log.WriteString("\ufeff")
	stamp := now().Format("2006-01-02T15:04:05.0000000Z ")
	for line := range strings.Lines(plain) {
		log.WriteString(stamp + line)
	}
	return log.String()
}
