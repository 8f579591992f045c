package githubtest

import (
	"cmp"
	"maps"
	"path"
	"slices"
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

// workflowRunJSON presents an Actions check run as a run of the repository's first workflow, with one job.
func (run *checkRun) workflowRunJSON() object {
	r := run.repo
	w := cmp.Or(r.workflows...)
	o := identified(run.id, object{
		"name":            run.Name,
		"display_title":   run.Name,
		"event":           "push",
		"status":          run.status(),
		"conclusion":      orNull(run.Conclusion),
		"head_sha":        run.sha,
		"head_branch":     orNull(r.branchAt(run.sha)),
		"head_commit":     nil,
		"pull_requests":   []object{},
		"workflow_id":     w.id,
		"path":            w.path,
		"run_number":      slices.Index(r.runs, run) + 1,
		"html_url":        r.URL,
		"repository":      r.json(),
		"head_repository": r.json(),
	})
	fill(o, run.started, "created_at updated_at")
	return withLinks(o, r.apiURL("/actions/runs/%d", run.id), "jobs logs check_suite cancel rerun artifacts workflow")
}

func (run *checkRun) jobJSON() object {
	step := object{"name": run.Name, "status": run.status(), "conclusion": orNull(run.Conclusion)}
	job := maps.Clone(step)
	step["number"] = 1
	job["run_id"] = run.id
	job["head_sha"] = run.sha
	job["completed_at"] = orNull(run.ended)
	job["steps"] = []object{step}
	job["labels"] = []string{}
	fill(job, run.started, "created_at started_at")
	fill(job, nil, "workflow_name head_branch runner_id runner_name runner_group_id runner_group_name")
	return withLinks(identified(run.job, job), run.repo.apiURL("/actions/jobs/%d", run.job), "run html check_run")
}

func listWorkflowRuns(c *call) reply {
	at := c.workflowAt()
	r := c.repo
	if at < 0 && c.PathValue("workflow_id") != "" {
		return notFound
	}
	runs := filter(r.runs, func(run *checkRun) bool {
		return at <= 0 && run.AppID == ActionsApp &&
			slices.Contains([]string{"", r.branchAt(run.sha)}, c.query("branch")) &&
			slices.Contains([]string{"", run.status(), run.Conclusion}, c.query("status"))
	})
	slices.Reverse(runs)
	return counted(c, "workflow_runs", runs, (*checkRun).workflowRunJSON)
}

// withRun calls answer with the workflow run that the path names, by the run's ID or by its job's.
func (c *call) withRun(answer func(*checkRun) reply) reply {
	for _, run := range c.repo.runs {
		if run.AppID == ActionsApp && (c.pathHasID("run_id", run.id) || c.pathHasID("job_id", run.job)) {
			return answer(run)
		}
	}
	return notFound
}

func getWorkflowRun(c *call) reply {
	return c.withRun(func(run *checkRun) reply { return ok(run.workflowRunJSON()) })
}

func getJob(c *call) reply {
	return c.withRun(func(run *checkRun) reply { return ok(run.jobJSON()) })
}

func listJobs(c *call) reply {
	return c.withRun(func(run *checkRun) reply { return counted(c, "jobs", []*checkRun{run}, (*checkRun).jobJSON) })
}

func listArtifacts(c *call) reply {
	return c.withRun(func(run *checkRun) reply {
		return counted(c, "artifacts", run.Artifacts, func(name string) object {
			id := run.id*1000 + int64(slices.Index(run.Artifacts, name))
			o := identified(id, object{"name": name, "size_in_bytes": 0, "expired": false, "expires_at": nil})
			return withLinks(fill(o, run.started, "created_at updated_at"), c.repo.apiURL("/actions/artifacts/%d", id),
				"archive_download")
		})
	})
}
