package githubtest

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
)

// CI simulates a workflow with one job, which runs on every push to any branch.
type CI struct {
	// Name is the name of its check run.
	Name string
	// Run tests a commit, in the background. Its output becomes the job's log, and an error fails the job. The context
	// ends when the server closes.
	Run func(ctx context.Context, push Push) (output string, err error)
}

// Push is a commit for CI to test. Dir is a checkout of it, which lasts until Run returns.
type Push struct{ Branch, SHA, Dir string }

// Conclusion is an error that CI.Run returns to end its job with a conclusion other than failure, such as cancelled or
// timed_out.
type Conclusion string

func (c Conclusion) Error() string { return "The job ended as " + string(c) + "." }

// startCI starts CI on a commit, and returns the ID of its check run.
func (r *Repo) startCI(branch, sha string) int64 {
	ci := r.config.CI
	id := r.addCheckRun(sha, CheckRun{Name: ci.Name}).id
	r.server.background(func() {
		var output string
		err := r.bare.inCheckout(sha, func(dir string) (err error) {
			output, err = ci.Run(r.server.ctx, Push{Branch: branch, SHA: sha, Dir: dir})
			return err
		})
		conclusion := "success"
		if chosen, is := errors.AsType[Conclusion](err); is {
			conclusion = string(chosen)
		} else if err != nil {
			conclusion = "failure"
		}
		r.FinishCheckRun(id, conclusion, ActionsLog(ci.Name, output, err))
	})
	return id
}

// Reruns returns the IDs of the check runs that reruns started. A run that does not belong to CI stays in progress
// until FinishCheckRun is called.
func (r *Repo) Reruns() []int64 {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return slices.Clone(r.reruns)
}

func rerunJob(c *call) reply {
	r := c.repo
	return c.withRun(func(run *checkRun) reply {
		switch {
		case run.replaced:
			return refuse(http.StatusForbidden, "Only jobs from the current attempt can be re-run")
		case run.Conclusion == "":
			return refuse(http.StatusForbidden, "The workflow run containing this job is already running")
		case r.config.CI != nil && r.config.CI.Name == run.Name:
			r.reruns = append(r.reruns, r.startCI(r.branchAt(run.sha), run.sha))
		default:
			r.reruns = append(r.reruns, r.addCheckRun(run.sha, CheckRun{Name: run.Name}).id)
		}
		run.replaced = true
		return created(object{})
	})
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
