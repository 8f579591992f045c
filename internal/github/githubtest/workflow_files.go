package githubtest

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// sleepListings is for how many listings of the workflow runs a job sleeps. Those listings are the jobs' clock, so a
// client that polls sees every state of a run, however slow the machine is.
const sleepListings = 3

// workflowFile is as much of a workflow as the stand-in follows. A job has one step. It runs `sleep`, `exit 1`, or
// else something that passes. In a matrix, the step runs the matrix's value `command`.
type workflowFile struct {
	Jobs map[string]struct {
		Needs    any
		Strategy struct{ Matrix struct{ Command []string } }
		Steps    []struct{ Run string }
	}
}

// script plays the jobs of a run that a workflow file started.
type script struct {
	// commands has each job's command, by the job's name.
	commands map[string]string
	slept    map[*checkRun]int
}

// startWorkflowFiles starts a run for each workflow file of a pushed commit, whatever events the file names.
func (r *Repo) startWorkflowFiles(sha string) error {
	paths, err := r.bare.list("ls-tree", "-z", "--name-only", sha, ".github/workflows/")
	if err != nil {
		return err
	}
	for _, path := range paths {
		content, err := r.File(sha, path)
		if err != nil {
			return err
		}
		plan, commands := planOf(content)
		plan.Path = path
		run := r.addWorkflowRun(sha, plan)
		run.script = &script{commands: commands, slept: map[*checkRun]int{}}
		run.start(plan.Jobs)
		run.announceEnd()
	}
	return nil
}

// planOf returns the run that a workflow file describes, and each job's command.
func planOf(content string) (plan Workflow, commands map[string]string) {
	var file workflowFile
	if yaml.Unmarshal([]byte(content), &file) != nil || len(file.Jobs) == 0 {
		return Workflow{Conclusion: "failure"}, nil
	}
	commands = map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(file.Jobs)) {
		job := file.Jobs[id]
		var names []string
		for _, command := range job.Strategy.Matrix.Command {
			name := id + " (" + command + ")"
			names = append(names, name)
			commands[name] = command
			plan.FailFast = true
		}
		if len(names) == 0 && len(job.Steps) > 0 {
			names = []string{id}
			commands[id] = job.Steps[0].Run
		}
		if job.Needs == nil {
			plan.Jobs = append(plan.Jobs, names...)
		} else {
			plan.Later = append(plan.Later, names...)
		}
	}
	return plan, commands
}

// advance takes a run one step further. Jobs with `needs:` start one step after the others have ended.
func (s *script) advance(run *WorkflowRun) {
	unfinished := filter(run.jobs(), func(job *checkRun) bool { return job.Conclusion == "" })
	if len(unfinished) == 0 {
		run.startLaterJobs()
	}
	for _, job := range unfinished {
		switch command := s.commands[job.Name]; {
		case job.Conclusion != "": // Another job's failure has just cancelled it.
		case strings.HasPrefix(command, "sleep ") && s.slept[job] < sleepListings:
			s.slept[job]++
		case command == "exit 1":
			job.finish("failure", ActionsLog(command, "", Conclusion("failure")))
		default:
			job.finish("success", ActionsLog(command, "", nil))
		}
	}
}
