package githubtest

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

func (r *Repo) workflowJSON(w workflow) object {
	o := identified(w.id, object{"name": path.Base(w.path), "path": w.path, "state": w.state, "html_url": r.URL})
	return withLinks(fill(o, r.created, "created_at updated_at"), r.apiURL("/actions/workflows/%d", w.id), "badge")
}

func listWorkflows(c *call) reply {
	return counted(c, "workflows", c.repo.workflows, c.repo.workflowJSON)
}

// counted is a page in the envelope that the Actions API uses.
func counted[T any](c *call, key string, items []T, render func(T) object) reply {
	return ok(object{"total_count": len(items), key: each(pageOf(c, items), render)})
}

// workflowAt finds the workflow that the path names by ID or by file name, or gives -1.
func (c *call) workflowAt() int {
	return slices.IndexFunc(c.repo.workflows, func(w workflow) bool {
		return c.names("workflow_id", w.id) || c.PathValue("workflow_id") == path.Base(w.path)
	})
}

func getWorkflow(c *call) reply {
	if at := c.workflowAt(); at >= 0 {
		return ok(c.repo.workflowJSON(c.repo.workflows[at]))
	}
	return notFound
}

// branchAt returns a branch whose tip is sha, or nothing.
func (r *Repo) branchAt(sha string) string {
	return cmp.Or(
		filter(slices.Sorted(maps.Keys(r.tips)), func(branch string) bool { return r.tips[branch] == sha })...,
	)
}

// workflowRunJSON shows a check run of Actions as a run of the first workflow, with one job.
func (r *Repo) workflowRunJSON(run *checkRun) object {
	w := cmp.Or(r.workflows...)
	return withLinks(fill(identified(run.id, object{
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
	}), run.started, "created_at updated_at"), r.apiURL("/actions/runs/%d", run.id), "jobs logs check_suite cancel rerun artifacts workflow")
}

func (r *Repo) jobJSON(run *checkRun) object {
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
	return withLinks(identified(run.job, job), r.apiURL("/actions/jobs/%d", run.job), "run html check_run")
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
	return counted(c, "workflow_runs", runs, r.workflowRunJSON)
}

// ofRun answers for the workflow run that the path names, itself or by its job.
func (c *call) ofRun(answer func(*checkRun) reply) reply {
	for _, run := range c.repo.runs {
		if run.AppID == ActionsApp && (c.names("run_id", run.id) || c.names("job_id", run.job)) {
			return answer(run)
		}
	}
	return notFound
}

func getWorkflowRun(c *call) reply {
	return c.ofRun(func(run *checkRun) reply { return ok(c.repo.workflowRunJSON(run)) })
}

func getJob(c *call) reply {
	return c.ofRun(func(run *checkRun) reply { return ok(c.repo.jobJSON(run)) })
}

func listJobs(c *call) reply {
	return c.ofRun(func(run *checkRun) reply { return counted(c, "jobs", []*checkRun{run}, c.repo.jobJSON) })
}

func listArtifacts(c *call) reply {
	return c.ofRun(func(run *checkRun) reply {
		return counted(c, "artifacts", run.Artifacts, func(name string) object {
			id := run.id*1000 + int64(slices.Index(run.Artifacts, name))
			o := identified(id, object{"name": name, "size_in_bytes": 0, "expired": false, "expires_at": nil})
			return withLinks(fill(o, run.started, "created_at updated_at"), c.repo.apiURL("/actions/artifacts/%d", id),
				"archive_download")
		})
	})
}
