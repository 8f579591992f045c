package task

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// DefaultBranchPrefix starts the names of the branches that Handoff creates, unless the repository has its own prefix.
const DefaultBranchPrefix = "copilot/"

const (
	// MaxTitleLength suits a commit's subject.
	MaxTitleLength = 72
	maxSlugLength  = 40
)

// BranchName names a task's branch after its title. The end of the ID keeps equal titles apart.
func BranchName(prefix, title, id string) string {
	var slug string
	for _, word := range slugWord.FindAllString(strings.Map(foldLetter, norm.NFKD.String(title)), -1) {
		if len(slug)+len(word) > maxSlugLength {
			break
		}
		slug += word + "-"
	}
	if slug == "" {
		slug = "task-"
	}
	return prefix + slug + id[max(0, len(id)-6):]
}

var slugWord = lazyregexp.New(`[a-z0-9]+`)

func foldLetter(r rune) rune {
	if unicode.Is(unicode.Mn, r) || r == '\'' || r == '’' {
		return -1
	}
	return unicode.ToLower(r)
}

var (
	quoted             = lazyregexp.New("(?s)```.*?```|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”")
	pullRequestRequest = lazyregexp.New(`(?im)(?:^[\s*-]*|[.,;:!]\s+|\b(?:and|then|please|also|you)\s+)` +
		`(?:open|create|raise|submit|make|send|file)\s+(?:up\s+|me\s+)?(?:an?\s+|the\s+)?(?:new\s+)?(?:draft\s+)?` +
		`(?:pull[ -]request|PR)(?:\s*(?:[.,;!?]|$)|` +
		`\s+(?:for|with|when|once|after|against|to|that|titled|please|and|if|at|on|in|into)\b)`)
	negation = lazyregexp.New(`(?i)\b(?:not|never|don['’]?t|no need|without)\b[^.;!?\n]*$`)
)

// AsksForPullRequest reports whether a prompt tells the agent, in plain English, to open a pull
// request. For any other wording the agent has a tool.
func AsksForPullRequest(prompt string) bool {
	prompt = quoted.ReplaceAllString(prompt, "x")
	for _, match := range pullRequestRequest.FindAllStringIndex(prompt, -1) {
		if !negation.MatchString(prompt[max(0, match[0]-24) : match[0]+1]) {
			return true
		}
	}
	return false
}
