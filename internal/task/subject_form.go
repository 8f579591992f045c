package task

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/untrusted"
)

// subjectParts matches a ticket, a type of Conventional Commits with its scope, and an area such as "net/http: ". Each
// is optional.
var subjectParts = lazyregexp.New(`^(\[[^\]]{1,24}\]:? +|(?:[A-Z][A-Z0-9]+-\d+|#\d+):? +(?:- )?)?` +
	`(?:(feat|fix|chore|docs|style|refactor|perf|test|build|ci|revert)(\([^)]{1,40}\))?!?: +|([a-z][\w./-]{0,30}: +))?`)

// subjectForm is the convention that a commit's subject follows. Its zero value is a plain sentence.
type subjectForm struct {
	ticket, area string
	// conventional means Conventional Commits. scope includes its brackets.
	conventional bool
	scope        string
	// text is what follows the prefixes.
	text string
}

func formOf(subject string) subjectForm {
	parts := subjectParts.FindStringSubmatch(subject)
	return subjectForm{
		ticket: parts[1], conventional: parts[2] != "", scope: parts[3], area: parts[4], text: subject[len(parts[0]):],
	}
}

// isDistinct reports whether the form is one that no sentence has.
func (f subjectForm) isDistinct() bool { return f.conventional || f.ticket != "" }

// BareTitle is the task's title without a ticket or a type, for use inside another subject.
func (t Task) BareTitle() string { return formOf(t.Title).text }

// CommitType is the type in Conventional Commits of a commit that Handoff makes.
type CommitType string

// The types of Handoff's own commits.
const (
	Reverting CommitType = "revert"
	Chore     CommitType = "chore"
)

// SubjectLike returns text as a subject in the form of the branch's subjects, which are newest first. If the branch has
// none, the form comes from the task's title or from the base's subjects.
func (t Task) SubjectLike(branch, base []string, kind CommitType, text string) string {
	form := formOf(t.Title)
	if len(branch) > 0 {
		prefixed := slices.IndexFunc(branch, func(subject string) bool { return formOf(subject).text != subject })
		form = formOf(branch[max(prefixed, 0)])
	} else if usual, ok := mostlyConventional(base); ok && !form.conventional {
		// The tickets and scopes on the base belong to other work.
		form = subjectForm{ticket: form.ticket, conventional: true, text: usual.text}
	}
	prefix := form.ticket + form.area
	if form.conventional {
		prefix += string(kind) + form.scope + ": "
	}
	if sample, _ := utf8.DecodeRuneInString(form.text); prefix != "" && unicode.IsLower(sample) {
		first, size := utf8.DecodeRuneInString(text)
		text = string(unicode.ToLower(first)) + text[size:]
	}
	return untrusted.Line(prefix+text, MaxTitleLength)
}

// mostlyConventional returns the form of the newest subject in Conventional Commits, if most subjects follow them.
func mostlyConventional(subjects []string) (subjectForm, bool) {
	following := slices.DeleteFunc(slices.Clone(subjects), func(s string) bool { return !formOf(s).conventional })
	if 2*len(following) <= len(subjects) {
		return subjectForm{}, false
	}
	return formOf(following[0]), true
}
