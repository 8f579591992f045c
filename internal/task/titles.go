package task

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/untrusted"
)

// maxSubjectLength is the longest first line that can be a subject. Agents are asked for MaxTitleLength, but a prefix
// that a team requires may take them past it.
const maxSubjectLength = 100

var (
	// notASubject matches a line that is only a section's name or an acknowledgement, that leads into what follows, or
	// that is part of a list, a table, a quotation or a code block.
	notASubject = lazyregexp.New(`(?i)^(summary|overview|description|results?|changes|(all )?done|ok(ay)?|yes|no|` +
		`finished|completed?|sure|changes made|summary of changes|what (i )?(changed|did)|完了|完成|概要)[.!。]?$|` +
		"[:：,，、;?？]$|^([-*+>|] |\\d+\\. |```)|^[^\\pL]*$")
	// proseOpening matches the first words of a sentence that talks to the reader, or about the work.
	proseOpening = lazyregexp.New(`^((I|We|You|It|The|This|That|These|There|Here|All|Everything|Nothing|Sorry|` +
		`Unfortunately|Ich|Wir|Je|J|Nous|He|Hemos|Ho|Eu|Ik|Я|Мы)[ '’,]|(Done|Sure|Yes|No|OK|Okay|Great)[,!])`)
	twoSentences = lazyregexp.New(`\pL{2}[.!?] +\p{Lu}|[。！？।].`)
	sentenceEnd  = lazyregexp.New(`[.!。！।۔]$`)
	listItem     = lazyregexp.New(`^\s*[-*+] `)
)

// Headline splits a summary into a title and a body. If the first line does not look like a title, the task's title is
// used and the whole summary is the body.
func (t Task) Headline(summary string) (title, rest string) {
	title, rest = splitSubject(summary)
	return cmp.Or(title, t.Title), rest
}

// splitSubject returns a summary's subject and body. The subject is empty if the summary starts with prose.
func splitSubject(summary string) (subject, body string) {
	summary = strings.TrimSpace(untrusted.Visible(summary))
	line, rest, _ := strings.Cut(summary, "\n")
	next, _, _ := strings.Cut(rest, "\n")
	body = strings.TrimSpace(rest)
	subject, isHeading := withoutMarkup(line)
	switch {
	case notASubject.MatchString(subject), utf8.RuneCountInString(subject) > maxSubjectLength:
		return "", summary
	case isHeading, formOf(subject).isDistinct():
	case strings.TrimSpace(next) != "" && !listItem.MatchString(next):
		return "", summary // The paragraph goes on.
	case isProse(subject, body != ""):
		return "", summary
	}
	return strings.TrimSuffix(subject, "."), body
}

// withoutMarkup removes the Markdown around a line, and reports whether it made the line a heading.
func withoutMarkup(line string) (text string, isHeading bool) {
	text = strings.TrimSpace(line)
	if rest := strings.TrimLeft(text, "#"); rest != text && strings.HasPrefix(rest, " ") {
		text = strings.TrimSpace(rest)
		isHeading = true
	}
	for _, mark := range []string{"**", "*", "`"} {
		inner := strings.TrimSuffix(strings.TrimPrefix(text, mark), mark)
		if text == mark+inner+mark && !strings.Contains(inner, mark) {
			text = inner
		}
	}
	return text, isHeading
}

func isProse(line string, hasBody bool) bool {
	if proseOpening.MatchString(line) || twoSentences.MatchString(line) {
		return true
	}
	// Some people end a subject with a full stop. It is taken for one only above a body.
	strayStop := hasBody && strings.HasSuffix(line, ".") && strings.Contains(line, " ")
	return sentenceEnd.MatchString(line) && !strayStop
}

// title returns the title that the agent gave the work at this commit, if any.
func (c Commit) title() string {
	subject, _ := splitSubject(c.Summary)
	return cmp.Or(c.Title, subject)
}

// PullRequestTitle is the agent's newest title for work that is on the branch and was not rewound.
func (t Task) PullRequestTitle() string {
	t.Commits = t.BranchCommits()
	for _, attempt := range slices.Backward(t.CurrentAttempts()) {
		if title := attempt.title(); title != "" {
			return title
		}
	}
	return t.Title
}

// OwnTitles returns the titles that the pull request can have if no person has edited it.
func (t Task) OwnTitles() []string {
	if t.PublishedTitle != "" {
		return []string{t.PublishedTitle}
	}
	titles := []string{t.Title}
	for _, commit := range t.Commits {
		titles = append(titles, cmp.Or(commit.title(), t.Title))
	}
	return titles
}

// TitlePublished means that Handoff has given the pull request this title.
type TitlePublished struct{ Title string }

func (f TitlePublished) apply(c *change) error {
	if c.PublishedTitle == f.Title || !c.PullRequest.Exists() {
		return ErrStale
	}
	c.PublishedTitle = f.Title
	return nil
}

// retitle takes a new title from an answer that changed no file, and reports whether there was one. Such an answer is
// often a reply to a question, so its first line counts only above a description, or while a check on GitHub fails.
func (c *change) retitle(summary string) bool {
	subject, body := splitSubject(summary)
	current := c.CurrentAttempts()
	if subject == "" || subject == c.PullRequestTitle() || len(current) == 0 || !c.PullRequest.Exists() || c.Guest() {
		return false
	}
	if body == "" && !formOf(subject).isDistinct() && !c.failsOnGitHub() {
		return false
	}
	c.Commits[slices.IndexFunc(c.Commits, func(commit Commit) bool {
		return commit.SHA == current[len(current)-1].SHA
	})].Title = subject
	return true
}

func (t Task) failsOnGitHub() bool {
	return slices.ContainsFunc(t.Verdict.Failures(), func(r CheckResult) bool { return r.Source == OnGitHub })
}

// recheckTitle publishes a new title and waits for GitHub's checks again, since one of them may judge the title.
func (c *change) recheckTitle() {
	c.Verdict.Done = false
	c.Verdict.BeforeRetitle = slices.Concat(c.Verdict.BeforeRetitle, c.Verdict.Results)
	c.enter(Checking, "")
	c.updatePullRequest()
}

// PredatesRetitle reports whether a check on GitHub had finished before the agent changed only the title.
func (v Verdict) PredatesRetitle(name, url string) bool {
	return slices.ContainsFunc(v.BeforeRetitle, func(r CheckResult) bool { return r.Name == name && r.URL == url })
}
