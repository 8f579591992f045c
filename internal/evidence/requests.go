package evidence

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	// samePromptSimilarity is how similar two prompts must be to count as the same request. It allows for a word or two
	// more in a sentence, or a sentence more in a page.
	samePromptSimilarity = 0.8
	maxIssues            = 10
	// maxComparedBytes is enough to tell prompts apart.
	maxComparedBytes = 8 << 10
)

var (
	issueMention = pattern(`(?i)(?:(?:^|[^\w&/])#|\bissue +#?|\b([\w.-]+/[\w.-]+)(?:#|/issues/))([1-9]\d{0,6})\b`)
	closing      = pattern(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +\S+`)
	fillers      = strings.Fields("a an the please to of in on for and that this it so can could you is are be")
)

// Request is a summary of what a task or a pull request asks for, used to find duplicates.
type Request struct {
	Issues []int
	words  map[string]bool
}

// RequestOf summarises a prompt in a repository. If an issue was assigned, that is the request's only issue. Otherwise
// its issues are those that the prompt mentions.
func RequestOf(repo, prompt string, assigned int) Request {
	prompt = prompt[:min(len(prompt), maxComparedBytes)]
	r := Request{Issues: []int{assigned}, words: wordsOf(issueMention.ReplaceAllString(prompt, " "))}
	maps.DeleteFunc(r.words, func(w string, _ bool) bool { return slices.Contains(fillers, w) })
	if assigned == 0 {
		r.Issues = issuesIn(repo, prompt)
	}
	return r
}

// RequestOfPull summarises a pull request. Its issues are those that it would close or that its title mentions.
func RequestOfPull(repo, title, body string) Request {
	r := RequestOf(repo, title, 0)
	r.Issues = append(r.Issues, issuesIn(repo, strings.Join(closing.FindAllString(body, -1), " "))...)
	return r
}

func issuesIn(repo, text string) (issues []int) {
	for _, match := range issueMention.FindAllStringSubmatch(text, maxIssues) {
		if number, err := strconv.Atoi(match[2]); err == nil && (match[1] == "" || strings.EqualFold(match[1], repo)) {
			issues = append(issues, number)
		}
	}
	return issues
}

// SharedIssue returns an issue that both requests are about, or 0.
func (r Request) SharedIssue(other Request) int {
	if i := slices.IndexFunc(r.Issues, func(issue int) bool { return slices.Contains(other.Issues, issue) }); i >= 0 {
		return r.Issues[i]
	}
	return 0
}

// Resembles reports whether two requests have nearly the same words. It is false if both name issues, since the same
// wording for two issues is different work. It is also false for a few words with an issue, such as "Fix #1", which
// mean nothing without that issue.
func (r Request) Resembles(other Request) bool {
	const minWords = 4
	bothHaveIssues := len(r.Issues) > 0 && len(other.Issues) > 0
	eitherHasIssues := len(r.Issues) > 0 || len(other.Issues) > 0
	if bothHaveIssues || eitherHasIssues && len(r.words) < minWords {
		return false
	}
	return similarity(r.words, other.words) >= samePromptSimilarity
}
