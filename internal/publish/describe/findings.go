package describe

import "github.com/handoff/handoff/internal/task"

// maxListedFindings keeps a description within the length that GitHub allows.
const maxListedFindings = 15

// ListedFindings returns the open findings that a description has room for.
func (p Page) ListedFindings() []task.Finding {
	open := p.OpenFindings()
	return open[:min(len(open), maxListedFindings)]
}

// UnlistedFindings counts the other open findings.
func (p Page) UnlistedFindings() int { return max(len(p.OpenFindings())-maxListedFindings, 0) }
