package repoconfig

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	setupJob = "copilot-setup-steps"
	// MaxSetupTimeout is the default for timeout-minutes, and its limit.
	MaxSetupTimeout = 59 * time.Minute
)

// Setup is the plan for a repository's setup steps.
type Setup struct {
	File string
	// RunsOn has the labels that a worker must have, in lower case. It is empty if any worker will do.
	RunsOn  []string
	Timeout time.Duration
	// Env is the workflow's env, with the job's on top.
	Env      map[string]string
	Steps    []SetupStep
	Services []Service
	// LFS means that a checkout step asks for large files.
	LFS bool
	// Permissions maps a scope such as "contents" to "read", "write" or "none". read-all and write-all are stored under
	// the scope "*". It is nil if the file sets no permissions.
	Permissions map[string]string
	// Obstacle says why the steps cannot run at all, and what to do instead.
	Obstacle string
}

// LoadSetup plans the setup steps. It returns nil if the repository has none.
func LoadSetup(fsys fs.FS) (*Setup, []Diagnostic) {
	var diagnostics []Diagnostic
	r := &reader{fsys: fsys, diagnostics: &diagnostics}
	file := r.setupFile()
	if file == "" {
		return nil, diagnostics
	}
	s := &Setup{File: file, Timeout: MaxSetupTimeout}
	w := &workflowReader{report: r.report(file)}
	var top fields
	text, p := r.text(file)
	if p != nil {
		w.add(Error, *p)
	} else {
		top = w.parse(text)
	}
	if !w.failed() {
		s.plan(w, top)
	}
	if d := w.firstError; d != nil {
		s.Steps = nil
		s.Services = nil
		s.Obstacle = strings.Replace(d.String(), ": "+string(Error), "", 1)
	}
	return s, diagnostics
}

// setupFile returns the path of the setup workflow, or "" if there is none.
func (r *reader) setupFile() (file string) {
	// An error almost always means that the repository has no workflows.
	entries, _ := r.list(workflowsDir)
	for _, entry := range slices.Backward(entries) { // Going backwards finds .yml before .yaml.
		name := workflowsDir + "/" + entry.Name()
		lower := strings.ToLower(entry.Name())
		switch {
		case lower != setupJob+".yml" && lower != setupJob+".yaml":
		case file == "":
			file = name
		default:
			r.report(name).warn(1, "is ignored, because "+file+" comes first", "Keep one of the two.")
		}
	}
	return file
}

func (s *Setup) plan(w *workflowReader, top fields) {
	jobs := w.fields(top.get("jobs"), "jobs")
	if jobs.get(setupJob) == nil {
		w.fail(top.line("jobs"), "there is no job named "+setupJob, "Put the steps under jobs: in a job with that key.")
		return
	}
	for _, other := range jobs.except(setupJob) {
		w.warn(other.line, fmt.Sprintf("the job %s is ignored", quoted(other.key)),
			"Move its steps into "+setupJob+" if the agent needs them.")
	}
	job := w.fields(jobs.get(setupJob), setupJob)
	ignored := job.except("name", "steps", "permissions", "runs-on", "services", "snapshot", "timeout-minutes",
		"env", "defaults", "container")
	for _, other := range ignored {
		w.warn(other.line, fmt.Sprintf("the job's key %s is ignored, as Copilot ignores it", quoted(other.key)),
			"Remove it, unless it is for runs on GitHub Actions.")
	}
	w.warnOfContainer(job)
	s.Env = w.texts(top.get("env"), "env")
	maps.Copy(s.Env, w.texts(job.get("env"), "env"))
	s.RunsOn = w.workerLabels(job)
	s.Permissions = w.permissions(cmp.Or(job.get("permissions"), top.get("permissions")))
	s.Timeout = w.timeout(job)
	s.Services = w.services(job)
	s.Steps = w.steps(job.get("steps"))
	if len(s.Steps) == 0 && !w.failed() {
		w.fail(jobs.line(setupJob), "the job has no steps",
			"List them under steps:. A reusable workflow cannot be called, but a composite action can.")
	}
	shell := w.runDefault("shell", job, top)
	dir := w.runDefault("working-directory", job, top)
	for i := range s.Steps {
		step := &s.Steps[i]
		step.Shell = cmp.Or(step.Shell, shell)
		step.WorkingDirectory = cmp.Or(step.WorkingDirectory, dir)
		w.warnOfLimits(*step)
		asksForLFS := strings.EqualFold(strings.Trim(step.With["lfs"], "${} "), "true")
		if step.Uses.Is("actions/checkout") && asksForLFS {
			s.LFS = true
		}
	}
}

// warnOfContainer says where the job's container can be had. A file cannot choose what its tasks run in.
func (w *workflowReader) warnOfContainer(job fields) {
	image := job.get("container")
	if isMapping(image) {
		image = w.fields(image, "container").get("image")
	}
	if image != nil {
		w.warn(job.line("container"), "container is ignored, as Copilot ignores it: an admin chooses the image",
			"Have an admin enter "+quoted(image.Value)+" as the image, on the repository's Environment tab.")
	}
}

// runDefault returns a key of defaults.run. The job's value comes before the workflow's.
func (w *workflowReader) runDefault(key string, job, top fields) string {
	of := func(f fields) string {
		return w.text(w.fields(w.fields(f.get("defaults"), "defaults").get("run"), "run"), key)
	}
	return cmp.Or(of(job), of(top))
}

func (w *workflowReader) timeout(job fields) time.Duration {
	text := w.text(job, "timeout-minutes")
	line := job.line("timeout-minutes")
	minutes, err := strconv.ParseFloat(text, 64)
	switch {
	case text == "":
	case err != nil || math.IsNaN(minutes) || minutes <= 0:
		w.warn(line, "timeout-minutes is not a positive number, so 59 applies", "Write a number up to 59.")
	case minutes > MaxSetupTimeout.Minutes():
		w.warn(line, "timeout-minutes is above the limit, so 59 applies", "Write a number up to 59.")
	default:
		return time.Duration(minutes * float64(time.Minute))
	}
	return MaxSetupTimeout
}

func (w *workflowReader) permissions(n *yamlNode) map[string]string {
	if n == nil {
		return nil
	}
	if level, ok := strings.CutSuffix(strings.ToLower(n.Value), "-all"); ok {
		return map[string]string{"*": level}
	}
	levels := map[string]string{}
	for scope, level := range w.texts(n, "permissions") {
		levels[strings.ToLower(scope)] = strings.ToLower(level)
	}
	return levels
}
