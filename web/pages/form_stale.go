package pages

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/web/internal/httpx"
)

// Besides a digest for each field, a form's "seen" field has these keys, which say where to find the form again.
const (
	seenForm  = ".form"
	seenQuery = ".query"
)

// checkColumns are the fields of the table of checks. Their rows must stay aligned, so they count as one field.
var checkColumns = []string{"check_name", "check_run", "check_sarif"}

// Seen describes the stored values that the form was shown with. The form sends it back, for mergeStale.
func (f *form) Seen() string {
	stored := f.values
	if f.Refused() {
		stored = f.stored
	}
	seen := url.Values{seenForm: {f.Name}, seenQuery: {f.query}}
	for name := range stored {
		seen.Set(name, digestOf(stored, name))
	}
	return seen.Encode()
}

// digestOf identifies a field's content. It ignores what a browser changes by itself, such as line ends.
func digestOf(values url.Values, name string) string {
	var content string
	if slices.Contains(checkColumns, name) {
		for _, check := range checksIn(values) {
			content += strings.Join([]string{check.Name, check.Run, check.SARIF, ""}, "\x00")
		}
	} else {
		content = strings.Join(slices.Sorted(slices.Values(values[name])), "\n")
	}
	content = strings.TrimSpace(strings.ReplaceAll(content, "\r\n", "\n"))
	if content == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(content))
	return fmt.Sprintf("%x", digest[:6])
}

// formFinder builds a page's forms from what is stored now, and returns the one that was sent, or nil.
type formFinder func(page *gin.Context, name string) (*form, error)

// mergeStale keeps a form from undoing what was saved after its page was loaded. Each field that the person did not
// edit is given its current value. If a field was both edited and changed by someone else, the form is refused.
func mergeStale(c *gin.Context, find formFinder) error {
	sent := c.Request.PostForm
	seen, _ := url.ParseQuery(sent.Get(httpx.SeenField))
	if !seen.Has(seenForm) {
		return nil
	}
	page := c.Copy()
	page.Request = c.Request.Clone(c.Request.Context())
	page.Request.Method = http.MethodGet
	page.Request.URL.RawQuery = seen.Get(seenQuery)
	current, err := find(page, seen.Get(seenForm))
	if err != nil || current == nil {
		return err
	}
	delete(seen, seenForm)
	delete(seen, seenQuery)
	names := slices.AppendSeq(slices.Collect(maps.Keys(seen)), maps.Keys(current.values))
	slices.Sort(names)

	typed := maps.Clone(sent)
	var conflicts []string
	for _, name := range slices.Compact(names) {
		before := seen.Get(name)
		mine := digestOf(typed, name)
		theirs := digestOf(current.values, name)
		switch {
		case theirs == before, theirs == mine, current.fixed[name] != "":
		case mine == before:
			sent[name] = current.values[name]
		default:
			conflicts = append(conflicts, current.describe(name))
		}
	}
	if len(conflicts) == 0 {
		return nil
	}
	return refuse.Conflict("Nothing was saved, because someone changed the same setting after you opened this page. "+
		"%s Your version is still in the form. Add what you want to keep of theirs, then save again.",
		strings.Join(slices.Compact(conflicts), " "))
}

// describe says in a sentence what a field holds.
func (f *form) describe(name string) string {
	values := f.values[name]
	if slices.Contains(checkColumns, name) {
		name = "checks"
		values = f.values["check_run"]
	}
	label := strings.NewReplacer("_", " ", ".", " ").Replace(name)
	text := strings.ReplaceAll(strings.TrimSpace(strings.Join(values, "\n")), "\n", ", ")
	if text == "" {
		return fmt.Sprintf("The field “%s” is now empty or off.", label)
	}
	return fmt.Sprintf("The field “%s” is now: %s.", label, untrusted.Clip(withoutLogin(text), 4000))
}

// formKey is where newForm leaves a form in the request's context.
type formKey string

// builtForm returns the form of that name that was built for a request, or nil.
func builtForm(c *gin.Context, name string) *form {
	built, _ := c.Get(formKey(name))
	f, _ := built.(*form)
	return f
}
