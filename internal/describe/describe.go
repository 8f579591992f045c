// Package describe writes what Handoff publishes: commit messages, pull requests, issues and comments.
// Whatever a person, an agent or a check wrote goes through package untrusted.
package describe

import (
	"embed"
	"fmt"
	"strings"
	"sync"
	"text/template"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxSummaryBytes  = 16 << 10
	maxEvidenceBytes = 12 << 10
)

//go:embed *.md
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"short": task.Short,
		"quote": func(text string) string { return untrusted.Quote(untrusted.Clip(text, maxSummaryBytes)) },
		"plain": untrusted.Literal,
		"fence": func(text string) string {
			return untrusted.Fence(untrusted.WithoutClosingKeywords(untrusted.Clip(text, maxEvidenceBytes)))
		},
	}).ParseFS(files, "*.md"))
})

// Page is a task and the address of its page.
type Page struct {
	task.Task
	URL string
}

func (p Page) render(name string) string {
	var text strings.Builder
	if err := templates().ExecuteTemplate(&text, name, p); err != nil {
		panic(fmt.Sprintf("rendering %s: %v", name, err)) // The templates are fixed, and tested for every phase.
	}
	return strings.TrimSpace(text.String())
}

// PullRequestText returns the title and the description of the task's pull request.
func (p Page) PullRequestText() (title, body string) {
	title = p.Title
	if len(p.Commits) > 0 {
		title, _ = p.Headline(p.Commits[0].Summary)
	}
	return untrusted.Inert(title), p.render("pull_request.md")
}

// Changes returns what the agent said of each commit, less a first line that became the title.
func (p Page) Changes() []task.Commit {
	changes := append([]task.Commit{}, p.Commits...)
	if len(changes) > 0 {
		_, changes[0].Summary = p.Headline(changes[0].Summary)
	}
	return changes
}

// NeedsHumanReport returns the title and the body of the issue for a task that has an escalation.
func (p Page) NeedsHumanReport() (title, body string) {
	return "Needs a human: " + untrusted.Inert(p.Title), p.render("needs_human.md")
}

// IssueComment returns the one comment that Handoff keeps up to date on an assigned issue.
func (p Page) IssueComment() string { return p.render("issue_comment.md") }

// CommitMessage describes a commit from the agent's summary, or as unfinished if there is none.
func (p Page) CommitMessage(summary string) string {
	subject, body := p.Headline(untrusted.Clip(summary, maxSummaryBytes))
	if summary == "" {
		subject, body = untrusted.Line("Unfinished: "+p.Title, task.MaxTitleLength), "The agent was interrupted. No check has run on this."
	}
	if body != "" {
		body = "\n\n" + untrusted.WithoutGitDirectives(body)
	}
	return fmt.Sprintf("%s\n\nAgent-Logs-Url: %s\nCo-authored-by: %s <%s>\n",
		untrusted.Inert(untrusted.WithoutGitDirectives(subject)+body), p.URL, untrusted.Inert(p.Requester.Name), p.Requester.Email)
}
