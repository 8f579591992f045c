package describe

import (
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// maxListedFindings keeps a description within the length that GitHub allows.
const maxListedFindings = 15

// ListedFindings returns the open findings that a description has room for.
func (p Page) ListedFindings() []task.Finding {
	open := p.OpenFindings()
	return open[:min(len(open), maxListedFindings)]
}

// UnlistedFindings counts the other open findings.
func (p Page) UnlistedFindings() int { return max(len(p.OpenFindings())-maxListedFindings, 0) }

// ListedTools leaves out a tool that the repository has not set up, which says nothing about the change.
func (p Page) ListedTools() []task.ToolStatus {
	return slices.DeleteFunc(p.ToolStatuses(), func(s task.ToolStatus) bool { return s.Unconfigured })
}
