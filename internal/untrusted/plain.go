package untrusted

import (
	"regexp"
	"strings"
)

var (
	mention        = regexp.MustCompile(`(^|[^A-Za-z0-9])@([A-Za-z0-9])`)
	markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>&~|$]|^[-+#=]")
	gitDirective   = regexp.MustCompile(`(?im)^(\s*(?:[a-z-]+-by|agent-logs-url|skip-checks))\s*:|^(---)(?:\s|$)`)
	skipsCI        = regexp.MustCompile(`(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]`)
)

// Inert returns plain text, such as a title or a commit message, that mentions nobody and closes nothing.
func Inert(plain string) string {
	return mention.ReplaceAllString(WithoutClosingKeywords(plain), "$1@"+wordJoiner+"$2")
}

// Literal returns Markdown that shows plain text as it is, on one line.
func Literal(plain string) string {
	return markdownSyntax.ReplaceAllString(Inert(strings.Join(strings.Fields(Visible(plain)), " ")), `\$0`)
}

// WithoutGitDirectives keeps part of a commit message from crediting someone, hiding the
// trailers that follow it, or telling CI to skip the commit.
func WithoutGitDirectives(message string) string {
	message = gitDirective.ReplaceAllStringFunc(message, func(match string) string {
		return strings.NewReplacer(":", " -", "---", "* * *").Replace(match)
	})
	return skipsCI.ReplaceAllString(message, "($1)")
}
