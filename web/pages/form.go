package pages

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/web/internal/httpx"
)

// form is one form's state: what it starts with, or what was sent and why that was refused.
type form struct {
	Name, CSRF string
	values     url.Values
	// fixed gives the reason for each field that cannot be changed.
	fixed   map[string]string
	choices map[string][]string
	// labels gives the words for a field's choices, where they are not the values.
	labels  map[string]map[string]string
	refusal *httpx.Problem
}

func newForm(c *gin.Context, name string, values url.Values) *form {
	return &form{
		Name:    name,
		CSRF:    httpx.VisitorOf(c).CSRF(),
		values:  values,
		fixed:   map[string]string{},
		choices: map[string][]string{},
	}
}

// refuse puts back what was sent, with the cause.
func (f *form) refuse(c *gin.Context, err error) {
	sent := c.Request.PostForm
	for name := range f.fixed {
		sent[name] = f.values[name]
	}
	f.values = sent
	f.refusal = httpx.ProblemOf(err)
}

func (f *form) status() int {
	if f.Refused() {
		return f.refusal.Status
	}
	return http.StatusOK
}

// Refused reports whether the form was sent and came back.
func (f *form) Refused() bool { return f.refusal != nil }

// Value returns what a field holds.
func (f *form) Value(name string) string { return f.values.Get(name) }

// Cause returns why a field was refused, or for "", why the form was if no field is to blame.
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

// OtherCauses returns why the form was refused, if that is none of these fields' fault.
func (f *form) OtherCauses(shown ...string) []string {
	if !f.Refused() || slices.ContainsFunc(shown, func(name string) bool { return f.Cause(name) != "" }) {
		return nil
	}
	return []string{f.refusal.Message}
}

// Has reports whether a value is among a field's, as with a group of checkboxes.
func (f *form) Has(name, value string) bool { return slices.Contains(f.values[name], value) }

// postedNumber reads a field that is 0 when empty. What is no number gives -1, to be refused as out of range.
func postedNumber[N int | int64](c *gin.Context, name string) N {
	text := strings.TrimSpace(c.PostForm(name))
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil && text != "" {
		return -1
	}
	return N(n)
}

// postedWords reads a field that lists things with spaces or commas between them.
func postedWords(c *gin.Context, name string) []string {
	return strings.Fields(strings.ReplaceAll(c.PostForm(name), ",", " "))
}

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
		value = regexp.MustCompile(`(?i)^(\s*https?://)[^/]*@|(://[^/:@]*):[^/]*(@)`).ReplaceAllString(value, "$1$2$3")
	}
	return field{
		ID: f.Name + "-" + name, Kind: kind, Name: name, Label: label, Hint: hint,
		Value: value, Cause: f.Cause(name), Fixed: f.fixed[name], Choices: f.choices[name], Labels: f.labels[name],
	}
}

// checked is the value of a checkbox in that position.
func checked(on bool) string {
	if on {
		return "on"
	}
	return ""
}
