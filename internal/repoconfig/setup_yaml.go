package repoconfig

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxWorkflowValues limits the number of values in a file once its aliases are expanded.
const maxWorkflowValues = 50_000

// yamlNode keeps a value's line and its text as written, so that version 3.10 does not become 3.1.
type yamlNode = yaml.Node

// workflowReader reads the YAML of GitHub Actions, and reports values of the wrong kind.
type workflowReader struct {
	*report
	values int
}

// field is one key of a YAML mapping, with its value.
type field struct {
	key, written string // The key in lower case, and as the file spells it.
	line         int
	value        *yamlNode // Nil if the key has no value.
}

type fields []field

func (f fields) find(key string) field {
	if i := slices.IndexFunc(f, func(f field) bool { return f.key == key }); i >= 0 {
		return f[i]
	}
	return field{}
}

func (f fields) get(key string) *yamlNode { return f.find(key).value }
func (f fields) line(key string) int      { return f.find(key).line }

func (f fields) except(keys ...string) fields {
	return slices.DeleteFunc(slices.Clone(f), func(f field) bool { return slices.Contains(keys, f.key) })
}

func (w *workflowReader) parse(text string) fields {
	if p := invalidUTF8(text); p != nil {
		w.add(Error, *p)
		return nil
	}
	if i := strings.Index("\n"+text, "\n<<<<<<<"); i >= 0 {
		w.fail(lineAt(text, i), "holds a merge conflict", "Resolve it.")
		return nil
	}
	var root yamlNode
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		line := 1
		fix := fixYAML
		_, _ = fmt.Sscanf(err.Error(), "yaml: line %d:", &line) // Not every error has a line number.
		switch {
		case strings.HasPrefix(text, "```"):
			fix = "Remove the Markdown code fence around it."
		case strings.Contains(text, "\n\t"):
			fix = "Indent with spaces, not tabs."
		case strings.Contains(text, "\u00a0"):
			fix = "Replace its no-break spaces with plain ones."
		}
		w.fail(line, fmt.Sprintf("is not valid YAML: %.200s", strings.TrimPrefix(err.Error(), "yaml: ")), fix)
	}
	if len(root.Content) == 0 {
		return nil
	}
	return w.fields(dereferenced(root.Content[0]), "the file")
}

// dereferenced follows an alias, and returns nil for a null.
func dereferenced(n *yamlNode) *yamlNode {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.ShortTag() == "!!null" {
		return nil
	}
	return n
}

// children returns a node's content. If the node is not of the given kind, it reports the message otherwise.
func (w *workflowReader) children(n *yamlNode, kind yaml.Kind, otherwise, fix string) []*yamlNode {
	if n == nil || w.values > maxWorkflowValues {
		return nil
	}
	w.values += 1 + len(n.Content)
	if w.values > maxWorkflowValues {
		w.fail(n.Line, fmt.Sprintf("has more than %d values once its aliases are expanded", maxWorkflowValues),
			"Shorten it.")
		return nil
	}
	if n.Kind != kind {
		w.fail(n.Line, otherwise, fix)
		return nil
	}
	return n.Content
}

func (w *workflowReader) items(n *yamlNode, what string) []*yamlNode {
	return w.children(n, yaml.SequenceNode, what+" is not a list", "Start each entry with a dash and a space.")
}

func (w *workflowReader) fields(n *yamlNode, what string) (all fields) {
	seen := map[string]bool{}
	keysAndValues := w.children(n, yaml.MappingNode, what+" is not a set of keys and values", fixYAML)
	for pair := range slices.Chunk(keysAndValues, 2) {
		written := pair[0].Value
		line := pair[0].Line
		switch {
		case written == "<<":
			w.fail(line, "merge keys (<<) are not part of the syntax of GitHub Actions",
				"Use an alias for the whole value, or write the keys out.")
			return all
		case strings.Contains(written, "\u00a0"):
			w.fail(line, "a key holds a no-break space", "Replace it with a plain one.")
			return all
		case seen[written]:
			w.fail(line, quoted(written)+" is set twice", "Keep one.")
			return all
		}
		seen[written] = true
		all = append(all, field{strings.ToLower(written), written, line, dereferenced(pair[1])})
	}
	return all
}

func (w *workflowReader) scalar(n *yamlNode, what string) string {
	if n == nil {
		return ""
	}
	if n.Kind != yaml.ScalarNode {
		w.fail(n.Line, quoted(what)+" is not text", "Put it in quotes, or write several lines below a |.")
	}
	if n.ShortTag() == "!!bool" {
		return strings.ToLower(n.Value)
	}
	return n.Value
}

func (w *workflowReader) text(f fields, key string) string { return w.scalar(f.get(key), key) }

// texts reads a mapping of strings. Unlike fields, it keeps the case of the keys.
func (w *workflowReader) texts(n *yamlNode, what string) map[string]string {
	texts := map[string]string{}
	for _, f := range w.fields(n, what) {
		texts[f.written] = w.scalar(f.value, f.written)
	}
	return texts
}

// list reads a list of strings, or a single string as a list of one.
func (w *workflowReader) list(n *yamlNode, what string) (texts []string) {
	if n != nil && n.Kind == yaml.ScalarNode {
		return []string{n.Value}
	}
	for _, item := range w.items(n, what) {
		texts = append(texts, w.scalar(dereferenced(item), what))
	}
	return texts
}

func isMapping(n *yamlNode) bool { return n != nil && n.Kind == yaml.MappingNode }
