package task

import "fmt"

// Why other work may be the same as a task's.
const (
	SameIssue  = "same_issue"
	SamePrompt = "same_prompt"
)

// Duplicate is work in the same repository that was open when a task was submitted, and may be the same.
type Duplicate struct {
	Kind  string `json:"kind"`
	Issue int    `json:"issue,omitempty"`
	Title string `json:"title"`
	// TaskID is empty for a pull request that does not belong to a task.
	TaskID      string `json:"task_id,omitempty"`
	PullRequest int    `json:"pull_request,omitempty"`
	URL         string `json:"url"`
}

// Finding describes the duplicate in a sentence for a GitHub comment. It leaves out the title, which readers of the
// issue may have no right to see.
func (d Duplicate) Finding() string {
	what := "An open task"
	if d.PullRequest != 0 {
		what = fmt.Sprintf("Pull request #%d", d.PullRequest)
	}
	if d.Kind == SameIssue {
		return fmt.Sprintf("%s is also for issue #%d.", what, d.Issue)
	}
	return what + " has much the same prompt."
}

// MaxOverlapFlags is how many overlapping tasks get a flag of their own.
const MaxOverlapFlags = 5

// SharedFiles is another open task that changes some of the same files. Path is the first of them.
type SharedFiles struct {
	TaskID, HeadRef, Path string
	PullRequest, Files    int
}

// OverlapFlags returns a flag for each of the first few tasks that change the same files.
func OverlapFlags(others []SharedFiles) (flags []Flag) {
	for _, other := range others[:min(len(others), MaxOverlapFlags)] {
		who := "The open task on " + other.HeadRef
		what := other.Path
		if other.PullRequest != 0 {
			who = fmt.Sprintf("Pull request #%d", other.PullRequest)
		}
		if other.Files > 1 {
			what += " and " + Count(other.Files-1, "other file")
		}
		flags = append(flags,
			Flag{Kind: Overlap, Task: other.TaskID, Path: other.Path, Detail: who + " also changes " + what + "."})
	}
	if len(others) > MaxOverlapFlags {
		flags = append(flags, Flag{Kind: Overlap, Detail: "Yet more open tasks change some of the same files."})
	}
	return flags
}
