// Package describe writes what Handoff publishes: commit messages, pull requests, issues and comments.
// Whatever a person, an agent or a check wrote goes through package untrusted.
package describe

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/handoff/handoff/internal/memory"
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
		"short":   task.Short,
		"count":   task.Count,
		"quote":   func(text string) string { return untrusted.Quote(untrusted.Clip(text, maxSummaryBytes)) },
		"plain":   untrusted.Literal,
		"line":    func(text string) string { return untrusted.Line(text, 200) },
		"contain": func(text string) string { return untrusted.Contain(untrusted.Clip(text, maxSummaryBytes)) },
		"brief":   func(text string) string { return untrusted.Clip(untrusted.Visible(text), 500) },
		"inItem":  func(block string) string { return "  " + strings.ReplaceAll(block, "\n", "\n  ") },
		"fence": func(text string) string {
			return untrusted.Fence(untrusted.WithoutClosingKeywords(untrusted.Clip(text, maxEvidenceBytes)))
		},
	}).ParseFS(files, "*.md"))
})

// Page is a task and the address of its page.
type Page struct {
	task.Task
	URL string
	// Files lists the changed files. Template is the repository's pull request template.
	Files    []string
	Template string
	// Proposals are the facts that a merge would make active.
	Proposals memory.List
}

func render(name string, data any) string {
	var text strings.Builder
	if err := templates().ExecuteTemplate(&text, name, data); err != nil {
		panic(fmt.Sprintf("rendering %s: %v", name, err)) // The templates are fixed, and tested for every phase.
	}
	return strings.TrimSpace(text.String())
}

// PullRequestText returns the title and the description of the task's pull request.
func (p Page) PullRequestText() (title, body string) {
	p.Commits = p.BranchCommits()
	return untrusted.Inert(p.PullRequestTitle()), render("pull_request.md", p)
}

// Description is the agent's text about the whole branch, from its newest commit that was not rewound.
func (p Page) Description() string {
	attempts := p.CurrentAttempts()
	if p.HeadSHA != "" && p.HeadSHA == p.BaseSHA { // The agent left an adopted branch as it was.
		return p.Summary
	}
	if len(attempts) == 0 {
		return ""
	}
	summary := attempts[len(attempts)-1].Summary
	title, description := p.Headline(summary)
	if description == "" && summary != "" { // Only an interrupted attempt has no summary at all.
		return title
	}
	return description
}

// WasRewound reports whether some of the work in the branch's commits has been taken back.
func (p Page) WasRewound() bool {
	return slices.ContainsFunc(p.Commits, func(c task.Commit) bool { return c.Rewound })
}

// UnusedTemplate returns the template, for people to fill in, if the agent's description has none of its headings.
func (p Page) UnusedTemplate() string {
	description := strings.ToLower(p.Description())
	template := untrusted.ForModel(p.Template)
	for line := range strings.Lines(strings.ToLower(template)) {
		if heading := strings.Trim(line, "#*-[] \n"); heading != "" &&
			strings.Contains(description, strings.TrimSpace(line)) {
			return ""
		}
	}
	return template
}

// FileList names the changed files, one to a line.
func (p Page) FileList() string { return strings.Join(p.Files, "\n") }

// OutageReport returns the title and the body of the issue for all the tasks that an outage has stopped.
func OutageReport(tasks []Page) (title, body string) {
	cause := "an outage"
	if len(tasks) > 0 && tasks[0].Escalation.Kind == task.SetupBroken {
		cause = "a broken setup"
	}
	if len(tasks) > 0 && tasks[0].WaitsUntil(task.BaseIsMended) {
		check := tasks[0].Escalation.BaseCheck
		cause = untrusted.Inert(fmt.Sprintf("the check “%s”, which fails on %s", check.Name, check.Base))
	}
	return "Needs a human: tasks are stopped by " + cause, render("outage.md", tasks)
}

// ReplyComment answers the comment or the review that the task last acted on.
func (p Page) ReplyComment() string {
	p.Commits = p.BranchCommits()
	return render("reply.md", p)
}

// NeedsHumanReport returns the title and the body of the issue for a task that has an escalation.
func (p Page) NeedsHumanReport() (title, body string) {
	return "Needs a human: " + untrusted.Inert(p.Title), render("needs_human.md", p)
}

// IssueComment returns the one comment that Handoff keeps up to date on an assigned issue.
func (p Page) IssueComment() string { return render("issue_comment.md", p) }

// CommitMessage describes a commit from the agent's summary, or as unfinished if there is none.
func (p Page) CommitMessage(summary string) string {
	subject, body := p.Headline(untrusted.Clip(summary, maxSummaryBytes))
	if summary == "" {
		subject = untrusted.Line("Unfinished: "+p.Title, task.MaxTitleLength)
		body = "The agent was interrupted. No check has run on this."
	}
	if body != "" {
		body = "\n\n" + untrusted.WithoutGitDirectives(body)
	}
	message := untrusted.Inert(untrusted.WithoutGitDirectives(subject) + body)
	message += fmt.Sprintf("\n\nAgent-Logs-Url: %s\n", p.URL)
	// A requester who signs off is the commit's author, and so is not a co-author too.
	if p.Rules.SignOff {
		return message + Trailer("Signed-off-by", p.Requester)
	}
	return message + Trailer("Co-authored-by", p.Requester)
}

// Trailer returns a line of a commit message that names a person.
func Trailer(key string, person task.Person) string {
	return fmt.Sprintf("%s: %s <%s>\n", key, TrailerName(person), person.Email)
}

// TrailerName returns a person's name as a commit has it.
func TrailerName(person task.Person) string { return untrusted.Inert(person.Name) }
