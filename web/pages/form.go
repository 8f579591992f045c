package pages

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/web/internal/httpx"
)

// form is the state of an HTML form: its initial values, or the values that were sent and why they were refused.
type form struct {
	Name, CSRF string
	values     url.Values
	// fixed has the read-only fields, each with the reason to show.
	fixed   map[string]string
	choices map[string][]string
	// labels has the text to show for a field's choices, where that differs from their values.
	labels  map[string]map[string]string
	refusal *httpx.Problem
	// stored has the initial values of a form that was refused.
	stored url.Values
	// query is that of the form's tab, on which the initial values can depend.
	query string
}

func newForm(c *gin.Context, name string, values url.Values) *form {
	f := &form{
		Name:    name,
		CSRF:    httpx.VisitorOf(c).CSRF(),
		values:  values,
		fixed:   map[string]string{},
		choices: map[string][]string{},
	}
	c.Set(formKey(name), f)
	return f
}

// refuse fills the form with the values that were sent, and records why they were refused.
func (f *form) refuse(c *gin.Context, err error) {
	sent := c.Request.PostForm
	for name := range f.fixed {
		sent[name] = f.values[name]
	}
	f.stored = f.values
	f.values = sent
	f.refusal = httpx.ProblemOf(err)
}

func (f *form) status() int {
	if f.Refused() {
		return f.refusal.Status
	}
	return http.StatusOK
}

// Refused reports whether the form was sent and refused.
func (f *form) Refused() bool { return f.refusal != nil }

// Value returns what a field holds.
func (f *form) Value(name string) string { return f.values.Get(name) }

// Cause returns why the named field was refused. With an empty name, it returns a refusal that names no field.
func (f *form) Cause(name string) string {
	if !f.Refused() {
		return ""
	}
	blamed := ""
	if len(f.refusal.Errors) > 0 {
		blamed = f.refusal.Errors[0].Field
	}
	if blamed != name {
		return ""
	}
	return f.refusal.Message
}

// OtherCauses returns why the form was refused, unless one of the given fields already shows the reason.
func (f *form) OtherCauses(shown ...string) []string {
	if !f.Refused() || slices.ContainsFunc(shown, func(name string) bool { return f.Cause(name) != "" }) {
		return nil
	}
	return []string{f.refusal.Message}
}

// Has reports whether a value is among a field's, as with a group of checkboxes.
func (f *form) Has(name, value string) bool { return slices.Contains(f.values[name], value) }

// postedNumber reads a whole number. An empty field gives 0. Any other text gives -1, which the verb then refuses as
// out of range.
func postedNumber[N int | int64](c *gin.Context, name string) N {
	text := strings.TrimSpace(c.PostForm(name))
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil && text != "" {
		return -1
	}
	return N(n)
}

// postedIfSent returns nil for a field that the form does not have.
func postedIfSent(c *gin.Context, name string) *string {
	if value, ok := c.GetPostForm(name); ok {
		return &value
	}
	return nil
}

// postedWords reads a field that lists things with spaces or commas between them.
func postedWords(c *gin.Context, name string) []string {
	return strings.Fields(strings.ReplaceAll(c.PostForm(name), ",", " "))
}

// field is the data of the "field" template.
type field struct {
	ID, Kind, Name, Label, Hint string
	Value, Cause, Fixed         string
	Choices                     []string
	Labels                      map[string]string
}

// Field describes one input for the "field" template. Secrets never go back to the browser.
func (f *form) Field(kind, name, label, hint string) field {
	value := f.Value(name)
	switch kind {
	case "password", "key":
		value = ""
	case "address":
		value = withoutLogin(value)
	}
	return field{
		ID: f.Name + "-" + name, Kind: kind, Name: name, Label: label, Hint: hint,
		Value: value, Cause: f.Cause(name), Fixed: f.fixed[name], Choices: f.choices[name], Labels: f.labels[name],
	}
}

var loginInAddress = lazyregexp.New(`(?i)^(\s*https?://)[^/]*@|(://[^/:@]*):[^/]*(@)`)

// withoutLogin removes a password or a token from an address.
func withoutLogin(address string) string { return loginInAddress.ReplaceAllString(address, "$1$2$3") }

// checked returns the value that a browser sends for a checkbox that is on or off.
func checked(on bool) string {
	if on {
		return "on"
	}
	return ""
}
