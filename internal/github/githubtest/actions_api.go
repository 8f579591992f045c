package githubtest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

func (w workflow) json() object {
	o := identified(w.id, object{"name": path.Base(w.path), "path": w.path, "state": w.state, "html_url": w.repo.URL})
	return withLinks(fill(o, w.repo.created, "created_at updated_at"), w.repo.apiURL("/actions/workflows/%d", w.id),
		"badge")
}

func listWorkflows(c *call) reply {
	return counted(c, "workflows", c.repo.workflows, workflow.json)
}

// counted returns a page of items under key, with total_count, as the Actions API does.
func counted[T any](c *call, key string, items []T, render func(T) object) reply {
	return ok(object{"total_count": len(items), key: each(pageOf(c, items), render)})
}

// workflowAt returns the index of the workflow that the path names by ID or by file name, or -1.
func (c *call) workflowAt() int {
	return slices.IndexFunc(c.repo.workflows, func(w workflow) bool {
		return c.pathHasID("workflow_id", w.id) || c.PathValue("workflow_id") == path.Base(w.path)
	})
}

func getWorkflow(c *call) reply {
	if at := c.workflowAt(); at >= 0 {
		return ok(c.repo.workflows[at].json())
	}
	return notFound
}

// branchAt returns a branch whose tip is sha, or "".
func (r *Repo) branchAt(sha string) string {
	return cmp.Or(
		filter(slices.Sorted(maps.Keys(r.tips)), func(branch string) bool { return r.tips[branch] == sha })...,
	)
}

func (w *WorkflowRun) json() object {
	r := w.repo
	name := strings.TrimSuffix(path.Base(w.plan.Path), ".yml")
	o := identified(w.ID, object{
		"name":            name,
		"display_title":   name,
		"event":           w.plan.Event,
		"status":          w.status(),
		"conclusion":      orNull(w.conclusion()),
		"check_suite_id":  w.ID,
		"head_sha":        w.sha,
		"head_branch":     orNull(r.branchAt(w.sha)),
		"head_commit":     nil,
		"pull_requests":   []object{},
		"workflow_id":     w.workflow.id,
		"path":            w.plan.Path,
		"run_number":      slices.Index(r.workflowRuns, w) + 1,
		"html_url":        fmt.Sprintf("%s/actions/runs/%d", r.URL, w.ID),
		"repository":      r.json(),
		"head_repository": r.json(),
	})
	if w.plan.Actor != "" {
		o["actor"] = r.server.userJSON(w.plan.Actor)
	}
	fill(o, w.started, "created_at updated_at")
	return withLinks(o, r.apiURL("/actions/runs/%d", w.ID), "jobs logs check_suite cancel rerun artifacts workflow")
}

func (run *checkRun) jobJSON() object {
	step := object{"name": run.Name, "status": run.status(), "conclusion": orNull(run.Conclusion)}
	job := maps.Clone(step)
	step["number"] = 1
	job["run_id"] = run.suite()
	job["html_url"] = run.pageURL()
	job["head_sha"] = run.sha
	job["completed_at"] = orNull(run.ended)
	job["steps"] = []object{step}
	job["labels"] = []string{}
	fill(job, run.started, "created_at started_at")
	fill(job, nil, "workflow_name head_branch runner_id runner_name runner_group_id runner_group_name")
	return withLinks(identified(run.job, job), run.repo.apiURL("/actions/jobs/%d", run.job), "run check_run")
}

func listWorkflowRuns(c *call) reply {
	at := c.workflowAt()
	r := c.repo
	if at < 0 && c.PathValue("workflow_id") != "" {
		return notFound
	}
	for _, run := range r.workflowRuns {
		if run.script != nil {
			run.script.advance(run)
		}
	}
	fits := func(name string, values ...string) bool {
		return c.query(name) == "" || slices.Contains(values, c.query(name))
	}
	runs := filter(r.workflowRuns, func(w *WorkflowRun) bool {
		return (at < 0 || r.workflows[at].path == w.plan.Path) && fits("head_sha", w.sha) &&
			fits("event", w.plan.Event) && fits("branch", r.branchAt(w.sha)) &&
			fits("status", w.status(), w.conclusion())
	})
	slices.Reverse(runs)
	return counted(c, "workflow_runs", runs, (*WorkflowRun).json)
}

// withRun calls answer with the workflow run that the path names.
func (c *call) withRun(answer func(*WorkflowRun) reply) reply {
	for _, run := range c.repo.workflowRuns {
		if c.pathHasID("run_id", run.ID) {
			return answer(run)
		}
	}
	return notFound
}

// withJob calls answer with the job that the path names.
func (c *call) withJob(answer func(*checkRun) reply) reply {
	job := c.repo.runs.job(c.PathValue("job_id"))
	if job == nil || job.parent == nil {
		return notFound
	}
	return answer(job)
}

func getWorkflowRun(c *call) reply {
	return c.withRun(func(run *WorkflowRun) reply { return ok(run.json()) })
}

func getJob(c *call) reply {
	return c.withJob(func(job *checkRun) reply { return ok(job.jobJSON()) })
}

func listJobs(c *call) reply {
	return c.withRun(func(run *WorkflowRun) reply { return counted(c, "jobs", run.jobs(), (*checkRun).jobJSON) })
}

func listArtifacts(c *call) reply {
	return c.withRun(func(run *WorkflowRun) reply {
		names := slices.Concat(each(run.jobs(), func(job *checkRun) []string { return job.Artifacts })...)
		return counted(c, "artifacts", names, func(name string) object {
			id := run.ID*1000 + int64(slices.Index(names, name))
			o := identified(id, object{"name": name, "size_in_bytes": 0, "expired": false, "expires_at": nil})
			return withLinks(fill(o, run.started, "created_at updated_at"), c.repo.apiURL("/actions/artifacts/%d", id),
				"archive_download")
		})
	})
}
