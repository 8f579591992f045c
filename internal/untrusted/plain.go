package untrusted

import (
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	mention = lazyregexp.New(`(^|[^A-Za-z0-9])@([A-Za-z0-9])`)
	// nameInPlainText matches an @ and the name after it, and also code and addresses, so that those are skipped.
	nameInPlainText = lazyregexp.New("`[^`\n]*`|https?://\\S+|[\\w`]*@\\w(?:[\\w./-]*\\w)?")
	account         = lazyregexp.New(`^@[A-Za-z0-9][\w-]*$`)
	markdownSyntax  = lazyregexp.New("[\\\\`*_\\[\\]<>&~|$]|^[-+#=]")
	gitDirective    = lazyregexp.New(`(?im)^(\s*(?:[a-z-]+-by|agent-logs-url|skip-checks))\s*:|^(---)(?:\s|$)`)
	skipsCI         = lazyregexp.New(`(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]`)
)

// Inert returns plain text, such as a title or a commit message, that mentions nobody and closes nothing. It adds no
// invisible character, since such text is searched and copied. What could be an account, such as @ada, is put in
// backticks, and a package such as @types/node stays as it is.
func Inert(plain string) string {
	return nameInPlainText.ReplaceAllStringFunc(WithoutClosingKeywords(plain), func(match string) string {
		return account.ReplaceAllString(match, "`$0`")
	})
}

// Literal returns Markdown that shows plain text as it is, on one line. It mentions nobody and closes nothing.
func Literal(plain string) string {
	line := WithoutClosingKeywords(strings.Join(strings.Fields(Visible(plain)), " "))
	return markdownSyntax.ReplaceAllString(mention.ReplaceAllString(line, "$1@"+wordJoiner+"$2"), `\$0`)
}

// WithoutGitDirectives keeps part of a commit message from crediting someone, hiding the
// trailers that follow it, or telling CI to skip the commit.
func WithoutGitDirectives(message string) string {
	message = gitDirective.ReplaceAllStringFunc(message, func(match string) string {
		return strings.NewReplacer(":", " -", "---", "* * *").Replace(match)
	})
	return skipsCI.ReplaceAllString(message, "($1)")
}
