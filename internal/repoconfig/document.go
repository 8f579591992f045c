package repoconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// document is a Markdown file with its frontmatter. Its getters report values of the wrong kind.
type document struct {
	*report
	sections
	values map[string]any
}

// document reads a Markdown file and parses its frontmatter. It never returns nil, so check the result's failed method.
func (r *reader) document(name string) *document {
	d := &document{report: r.report(name)}
	var p *problem
	d.sections, p = splitFrontmatter(r.markdown(name, d.report))
	if p != nil {
		d.add(Error, *p)
	}
	if !d.hasHeader {
		return d
	}
	for i, line := range d.header {
		d.header[i] = strings.ReplaceAll(line, "\u00a0", " ") // Text pasted from a web page often has no-break spaces.
	}
	values, repaired, p := parseHeader(d.header)
	if p != nil {
		d.fail(d.headerLine+p.line-1, p.message, p.fix)
		return d
	}
	d.values = values
	if d.unopened {
		d.warn(d.headerLine, "the frontmatter has no opening line", "Put --- above it.")
	}
	for _, line := range repaired {
		d.warn(d.headerLine+line-1, "this value is not valid YAML, and was read as plain text",
			"Put it in double quotes, on one line.")
	}
	return d
}

func (d *document) has(key string) bool {
	_, ok := d.values[key]
	return ok
}

// line returns the number of the line that sets key, or of the frontmatter's first line.
func (d *document) line(key string) int {
	return d.headerLine + max(0, slices.IndexFunc(d.header, func(line string) bool {
		written, _ := keyOf(line)
		return written == key
	}))
}

// scalar returns a YAML scalar as text. It removes hidden characters once more, because YAML's escapes can produce
// them.
func scalar(value any) (text string, ok bool) {
	switch value.(type) {
	case nil:
		return "", true
	case []any, map[string]any:
		return "", false
	}
	return strings.TrimSpace(untrusted.Visible(fmt.Sprint(value))), true
}

func (d *document) text(key string) string {
	text, ok := scalar(d.values[key])
	if !ok {
		d.warn(d.line(key), key+" is not text, and is ignored", "Put it in double quotes.")
	}
	return text
}

// list returns the value of key, which may be a list or one string, with each string split at its commas. It never
// returns nil.
func (d *document) list(key string) []string {
	items, isList := d.values[key].([]any)
	if !isList {
		items = []any{d.values[key]}
	}
	list := []string{}
	for _, item := range items {
		text, ok := scalar(item)
		if !ok {
			d.fail(d.line(key), key+" is not a list of strings", fmt.Sprintf(`Write it as %s: ["one", "two"].`, key))
			return []string{}
		}
		for _, part := range splitOutsideBrackets(text) {
			list = append(list, strings.Trim(part, "“”‘’")) // To YAML, curly quotes are part of the text.
		}
	}
	return list
}

func (d *document) flag(key string, otherwise bool) bool {
	text, ok := scalar(d.values[key])
	text = strings.ToLower(text)
	switch {
	case ok && text == "":
		return otherwise
	case text == "true" || text == "yes" || text == "on":
		return true
	case text != "false" && text != "no" && text != "off":
		d.fail(d.line(key), key+" is neither true nor false", "Write one of the two.")
	}
	return false
}

// invocation reads whether the model and whether a person may choose a profile or a skill. The current keys take
// precedence over the retired keys infer and user-invokable.
func (d *document) invocation() (model, person bool) {
	model = !d.flag("disable-model-invocation", !d.flag("infer", true))
	person = d.flag("user-invocable", d.flag("user-invokable", true))
	return model, person
}
