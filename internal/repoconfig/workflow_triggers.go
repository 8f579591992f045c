package repoconfig

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// startedAmong returns the workflows that a push starts, directly or through other workflows.
func startedAmong(all []workflow, push Push) (started []workflow) {
	// Each round adds the workflows that those found so far call or trigger.
	for found := true; found; {
		found = false
		all = slices.DeleteFunc(all, func(w workflow) bool {
			starts := w.startedBy(push) || slices.ContainsFunc(started, w.follows)
			if starts {
				started = append(started, w)
				found = true
			}
			return starts
		})
	}
	return started
}

// event returns an event's filters, and whether the workflow listens for it.
func (w workflow) event(name string) (map[string]any, bool) {
	if events := asMap(w.body["on"]); events != nil {
		filters, listens := events[name]
		return asMap(filters), listens
	}
	return nil, slices.Contains(stringsIn(w.body["on"]), name)
}

// startedBy reports whether the push itself starts the workflow. It ignores path filters, and so errs towards true.
func (w workflow) startedBy(push Push) bool {
	if filters, listens := w.event("push"); listens && !w.onDefault {
		onlyTags := filters["branches"] == nil && filters["branches-ignore"] == nil &&
			(filters["tags"] != nil || filters["tags-ignore"] != nil)
		if !onlyTags && admitsBranch(filters, push.Branch) {
			return true
		}
	}
	for _, name := range []string{"pull_request", "pull_request_target"} {
		filters, listens := w.event(name)
		types := stringsIn(filters["types"])
		ours := len(types) == 0 || slices.ContainsFunc(types, func(t string) bool {
			return slices.Contains([]string{"opened", "synchronize", "edited", "review_requested"}, t)
		})
		if listens && ours && (!w.onDefault || name == "pull_request_target") && admitsBranch(filters, push.Base) {
			return true
		}
	}
	_, listens := w.event("create")
	return listens && !w.onDefault
}

// admitsBranch reports whether an event's branch filters let a branch through. It is true if that cannot be told.
func admitsBranch(filters map[string]any, branch string) bool {
	matches := func(patterns any, whenUnsure bool) (matched bool) {
		for _, pattern := range stringsIn(patterns) {
			pattern, negated := strings.CutPrefix(pattern, "!")
			// GitHub gives these characters another meaning than doublestar does.
			if strings.ContainsAny(pattern, "+?{") ||
				strings.Contains(strings.ReplaceAll("/"+pattern+"/", "/**/", "/"), "**") {
				return whenUnsure
			}
			if fits, _ := doublestar.Match(pattern, branch); fits {
				matched = !negated
			}
		}
		return matched
	}
	if only := filters["branches"]; only != nil {
		return matches(only, true)
	}
	return !matches(filters["branches-ignore"], false)
}

// follows reports whether the workflow earlier starts w, through workflow_run or by calling it.
func (w workflow) follows(earlier workflow) bool {
	filters, _ := w.event("workflow_run")
	if slices.ContainsFunc(stringsIn(filters["workflows"]), func(name string) bool {
		return name == earlier.body["name"] || name == earlier.file || strings.Contains(name, "*")
	}) {
		return true
	}
	for _, job := range asMap(earlier.body["jobs"]) {
		if asMap(job)["uses"] == "./"+w.file && w.onDefault == earlier.onDefault {
			return true
		}
	}
	return false
}

// StartsWhenReady reports whether marking a pull request ready starts one of the workflows in fsys.
func StartsWhenReady(fsys fs.FS) bool {
	all, _ := readWorkflows(fsys, false)
	return slices.ContainsFunc(all, func(w workflow) bool {
		plain, _ := w.event("pull_request")
		privileged, _ := w.event("pull_request_target")
		return slices.Contains(stringsIn([]any{plain["types"], privileged["types"]}), "ready_for_review")
	})
}
