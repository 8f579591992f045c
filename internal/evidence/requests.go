package evidence

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	// samePromptLikeness allows for a word or two more in a sentence, and for a sentence more in a page.
	samePromptLikeness = 0.8
	maxIssues          = 10
	// maxComparedBytes is enough to tell prompts apart.
	maxComparedBytes = 8 << 10
)

var (
	issueMention = lazy(`(?i)(?:(?:^|[^\w&/])#|\bissue +#?|\b([\w.-]+/[\w.-]+)(?:#|/issues/))([1-9]\d{0,6})\b`)
	closing      = lazy(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +\S+`)
	fillers      = strings.Fields("a an the please to of in on for and that this it so can could you is are be")
)

// Request is what a piece of work asks for, as far as telling whether another is the same needs it.
type Request struct {
	Issues []int
	words  map[string]bool
}

// RequestOf reads a prompt in a repository. The issue that was assigned, if any, is the only one that it is for.
func RequestOf(repo, prompt string, assigned int) Request {
	prompt = prompt[:min(len(prompt), maxComparedBytes)]
	r := Request{Issues: []int{assigned}, words: wordsOf(issueMention().ReplaceAllString(prompt, " "))}
	maps.DeleteFunc(r.words, func(w string, _ bool) bool { return slices.Contains(fillers, w) })
	if assigned == 0 {
		r.Issues = issuesIn(repo, prompt)
	}
	return r
}

// RequestOfPull reads a pull request, which is for the issues that it would close or that its title names.
func RequestOfPull(repo, title, body string) Request {
	r := RequestOf(repo, title, 0)
	r.Issues = append(r.Issues, issuesIn(repo, strings.Join(closing().FindAllString(body, -1), " "))...)
	return r
}

func issuesIn(repo, text string) (issues []int) {
	for _, match := range issueMention().FindAllStringSubmatch(text, maxIssues) {
		if number, err := strconv.Atoi(match[2]); err == nil && (match[1] == "" || strings.EqualFold(match[1], repo)) {
			issues = append(issues, number)
		}
	}
	return issues
}

// SharedIssue returns an issue that both are for, or 0.
func (r Request) SharedIssue(other Request) int {
	if i := slices.IndexFunc(r.Issues, func(issue int) bool { return slices.Contains(other.Issues, issue) }); i >= 0 {
		return r.Issues[i]
	}
	return 0
}

// Resembles reports whether both have much the same words. One wording for two issues is other work,
// and a few words, such as "Fix #1", say nothing apart from their issue.
func (r Request) Resembles(other Request) bool {
	const telling = 4
	if len(r.Issues) > 0 && len(other.Issues) > 0 || len(r.Issues)+len(other.Issues) > 0 && len(r.words) < telling {
		return false
	}
	return likeness(r.words, other.words) >= samePromptLikeness
}
