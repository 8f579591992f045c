package githubtest

import (
	"context"
	"errors"
	"strings"
)

// CI simulates a workflow that runs on every push to any branch.
type CI struct {
	// Name is the name of its check run.
	Name string
	// Matrix, if set, gives the workflow a job named "Name (value)" for each value. They run in order, and the first
	// failure cancels the rest.
	Matrix []string
	// Run tests a commit, in the background. Its output becomes the job's log, and an error fails the job. The context
	// ends when the server closes.
	Run func(ctx context.Context, push Push) (output string, err error)
}

// Push is a commit for CI to test. Dir is a checkout of it, which lasts until Run returns. Job names the job.
type Push struct{ Branch, SHA, Dir, Job string }

// Conclusion is an error that CI.Run returns to end its job with a conclusion other than failure, such as cancelled or
// timed_out.
type Conclusion string

func (c Conclusion) Error() string { return "The job ended as " + string(c) + "." }

// startCI starts CI on a commit.
func (r *Repo) startCI(branch, sha string) {
	ci := r.config.CI
	names := each(ci.Matrix, func(value string) string { return ci.Name + " (" + value + ")" })
	if len(names) == 0 {
		names = []string{ci.Name}
	}
	run := r.addWorkflowRun(sha, Workflow{FailFast: true})
	run.perform = func(jobs []*checkRun) {
		r.server.background(func() {
			for _, job := range jobs {
				conclusion, log := r.performJob(Push{Branch: branch, SHA: sha, Job: job.Name})
				r.FinishCheckRun(job.id, conclusion, log)
				if conclusion == "failure" {
					return
				}
			}
		})
	}
	run.start(names)
}

func (r *Repo) performJob(push Push) (conclusion, log string) {
	var output string
	err := r.bare.inCheckout(push.SHA, func(dir string) (err error) {
		push.Dir = dir
		output, err = r.config.CI.Run(r.server.ctx, push)
		return err
	})
	conclusion = "success"
	if chosen, is := errors.AsType[Conclusion](err); is {
		conclusion = string(chosen)
	} else if err != nil {
		conclusion = "failure"
	}
	return conclusion, ActionsLog(push.Job, output, err)
}

// ActionsLog formats a step's output as an Actions job log, with timestamps, colour and clean-up lines. failure is nil
// for a job that passed.
func ActionsLog(step, output string, failure error) string {
	plain := "##[group]Run " + step + "\n\x1b[36;1m" + step + "\x1b[0m\n##[endgroup]\n"
	plain += strings.TrimRight(output, "\n") + "\n"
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
