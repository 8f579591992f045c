package githubtest

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

// Workflow describes one run of a workflow.
type Workflow struct {
	// Path defaults to .github/workflows/ci.yml, and Event to push.
	Path, Event string
	// Jobs start with the run. Later jobs have `needs:` on those, and have no check run until Continue is called.
	Jobs, Later []string
	// FailFast makes Jobs a matrix with GitHub's default strategy: one job's failure cancels the unfinished ones.
	FailFast bool
	// Conclusion ends a run that has no jobs. It is startup_failure or failure for a file that GitHub cannot use, and
	// action_required for a run that needs approval.
	Conclusion string
	// Actor is the login of the person who started the run. It may be empty.
	Actor string
}

// WorkflowRun is a run of a workflow on a commit. It has a check suite of its own.
type WorkflowRun struct {
	ID int64

	plan     Workflow
	repo     *Repo
	workflow workflow
	sha      string
	started  time.Time
	// perform, if set, runs new jobs in the background. Otherwise they stay in progress until a test ends them.
	perform func(jobs []*checkRun)
	// script is set if a workflow file started the run.
	script *script
}

const defaultWorkflow = ".github/workflows/ci.yml"

// StartWorkflow starts a run on a commit. Its jobs stay in progress until Finish is called.
func (r *Repo) StartWorkflow(sha string, plan Workflow) *WorkflowRun {
	r.server.mu.Lock()
	defer r.server.unlock()
	run := r.addWorkflowRun(sha, plan)
	run.start(plan.Jobs)
	run.announceEnd()
	return run
}

// Finish concludes the newest attempt of the named job.
func (w *WorkflowRun) Finish(job, conclusion, log string) {
	w.repo.server.mu.Lock()
	defer w.repo.server.unlock()
	for _, run := range w.jobs() {
		if run.Name == job {
			run.finish(conclusion, log)
		}
	}
}

// Continue starts the run's Later jobs.
func (w *WorkflowRun) Continue() {
	w.repo.server.mu.Lock()
	defer w.repo.server.unlock()
	w.startLaterJobs()
}

func (w *WorkflowRun) startLaterJobs() {
	w.start(w.plan.Later)
	w.plan.Later = nil
}

func (r *Repo) addWorkflowRun(sha string, plan Workflow) *WorkflowRun {
	plan.Path = cmp.Or(plan.Path, defaultWorkflow)
	plan.Event = cmp.Or(plan.Event, "push")
	run := &WorkflowRun{
		ID:       r.server.nextID(),
		plan:     plan,
		repo:     r,
		workflow: r.workflowOf(plan.Path),
		sha:      sha,
		started:  r.server.now(),
	}
	r.workflowRuns = append(r.workflowRuns, run)
	return run
}

// workflowOf returns the workflow at path. One that AddWorkflow has not listed stays unlisted.
func (r *Repo) workflowOf(path string) workflow {
	known := slices.Concat(r.workflows, each(r.workflowRuns, func(w *WorkflowRun) workflow { return w.workflow }))
	if at := slices.IndexFunc(known, func(w workflow) bool { return w.path == path }); at >= 0 {
		return known[at]
	}
	return workflow{r, r.server.nextID(), path, "active"}
}

// start gives each of the named jobs a check run.
func (w *WorkflowRun) start(names []string) []*checkRun {
	jobs := each(names, func(name string) *checkRun {
		return w.repo.reportCheckRun(w.repo.server.nextID(), w.sha, w, CheckRun{Name: name, AppID: ActionsApp})
	})
	if w.perform != nil {
		w.perform(jobs)
	}
	return jobs
}

// jobs returns the newest attempt of each job that has started.
func (w *WorkflowRun) jobs() []*checkRun {
	return filter(w.repo.runs, func(run *checkRun) bool { return run.parent == w && !run.replaced })
}

// jobEnded does what a job's failure means for the rest of the run.
func (w *WorkflowRun) jobEnded(ended *checkRun) {
	if ended.Conclusion == "failure" {
		for _, job := range w.jobs() {
			if w.plan.FailFast && job.Conclusion == "" {
				job.Conclusion = "cancelled"
				job.Log = ActionsLog(job.Name, "", Conclusion("cancelled"))
				job.announce()
			}
		}
		for _, name := range w.plan.Later {
			skipped := CheckRun{Name: name, AppID: ActionsApp, Conclusion: "skipped"}
			w.repo.reportCheckRun(w.repo.server.nextID(), w.sha, w, skipped)
		}
		w.plan.Later = nil
	}
	w.announceEnd()
}

func (w *WorkflowRun) announceEnd() {
	if w.conclusion() != "" {
		actions := w.repo.server.account("github-actions[bot]")
		w.repo.emit(actions, "workflow_run", object{"action": "completed", "workflow_run": w.json()})
	}
}

// conclusion is empty while the run is active.
func (w *WorkflowRun) conclusion() string {
	ends := each(w.jobs(), func(job *checkRun) string { return job.Conclusion })
	if len(ends) == 0 {
		return w.plan.Conclusion
	}
	if len(w.plan.Later) > 0 {
		return ""
	}
	for _, worst := range []string{"", "failure", "timed_out", "cancelled", "action_required", "success"} {
		if slices.Contains(ends, worst) {
			return worst
		}
	}
	return ends[0]
}

func (w *WorkflowRun) status() string {
	if w.conclusion() == "" {
		return "in_progress"
	}
	return "completed"
}

// Reruns returns the IDs of the check runs that reruns started. A run that does not belong to CI stays in progress
// until it is finished.
func (r *Repo) Reruns() []int64 {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return slices.Clone(r.reruns)
}

func rerunJob(c *call) reply {
	return c.withJob(func(job *checkRun) reply {
		if job.replaced {
			return refuse(http.StatusForbidden, "Only jobs from the current attempt can be re-run")
		}
		return job.parent.rerun([]*checkRun{job}, "The workflow run containing this job is already running")
	})
}

func rerunFailedJobs(c *call) reply {
	return c.withRun(func(w *WorkflowRun) reply {
		failed := filter(w.jobs(), func(job *checkRun) bool {
			return slices.Contains([]string{"failure", "cancelled", "timed_out"}, job.Conclusion)
		})
		return w.rerun(failed, "This workflow is already running")
	})
}

func rerunWorkflow(c *call) reply {
	return c.withRun(func(w *WorkflowRun) reply { return w.rerun(w.jobs(), "This workflow is already running") })
}

func (w *WorkflowRun) rerun(jobs []*checkRun, whileActive string) reply {
	switch {
	case w.conclusion() == "":
		return refuse(http.StatusForbidden, whileActive)
	case len(jobs) == 0:
		return refuse(http.StatusForbidden, "This workflow run cannot be retried")
	}
	for _, job := range jobs {
		job.replaced = true
	}
	for _, job := range w.start(each(jobs, func(job *checkRun) string { return job.Name })) {
		w.repo.reruns = append(w.repo.reruns, job.id)
	}
	return created(object{})
}
