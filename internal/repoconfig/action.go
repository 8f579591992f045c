package repoconfig

import (
	"errors"
	"strings"
)

// Action is the action.yml of an action that a setup step uses.
type Action struct {
	// Defaults maps every input to its default, and Outputs maps each output of a composite action to its value. The
	// keys are in lower case.
	Defaults, Outputs map[string]string
	// Using is "composite", "docker", or a version of Node.js such as "node24".
	Using                          string
	Pre, PreIf, Main, Post, PostIf string
	Steps                          []SetupStep
}

// ParseAction reads an action's metadata. file is used only in errors.
func ParseAction(file string, data []byte) (*Action, error) {
	w := &workflowReader{report: &report{file: file, diagnostics: new([]Diagnostic)}}
	text, p := decodeText(data, maxFileSize)
	if p != nil {
		w.add(Error, *p)
	}
	top := w.parse(text)
	runs := w.fields(top.get("runs"), "runs")
	a := &Action{
		Defaults: w.eachOf(top, "inputs", "default"),
		Outputs:  w.eachOf(top, "outputs", "value"),
		Using:    strings.ToLower(w.text(runs, "using")),
		Main:     w.text(runs, "main"),
		Steps:    w.steps(runs.get("steps")),
		Pre:      w.text(runs, "pre"),
		PreIf:    w.text(runs, "pre-if"),
		Post:     w.text(runs, "post"),
		PostIf:   w.text(runs, "post-if"),
	}
	if a.Using != "composite" && a.Using != "docker" && (!strings.HasPrefix(a.Using, "node") || a.Main == "") {
		w.fail(top.line("runs"), "runs does not describe an action",
			"Set using to composite, or to a version of Node.js with a main script.")
	}
	if w.failed() {
		return nil, errors.New(w.firstError.String())
	}
	return a, nil
}

// eachOf maps the name of every entry in a section to the entry's value for key.
func (w *workflowReader) eachOf(top fields, section, key string) map[string]string {
	values := map[string]string{}
	for _, entry := range w.fields(top.get(section), section) {
		values[entry.key] = w.text(w.fields(entry.value, entry.written), key)
	}
	return values
}
