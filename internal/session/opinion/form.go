package opinion

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxFindings     = 5
	maxReasonLength = 600
)

const formSchema = `{"type":"object","required":["findings"],"properties":{
	"findings":{"type":"array","maxItems":5,"description":"New findings, the worst first. May be empty.","items":{
		"type":"object","required":["kind","path","line","reason"],"properties":{
			"kind":{"type":"string","enum":["bug","incomplete","unrelated","description","rule"]},
			"path":{"type":"string","description":"From the repository's root"},
			"line":{"type":"integer","description":
				"The line at fault in the reviewed commit, or where a missing part belongs. 0 if the file has none"},
			"reason":{"type":"string","description":
				"Plain text, at most 600 characters: what goes wrong, for which input, and whether you ran it"}}}},
	"earlier":{"type":"array","description":"One entry for each earlier finding that was open or is back","items":{
		"type":"object","required":["id","fixed"],"properties":{
			"id":{"type":"integer"},
			"fixed":{"type":"boolean"}}}},
	"not_reviewed":{"type":"string","description":
		"Only if you could not read part of the change: which part. Lock, generated and binary files do not count"}}}`

// form is the tool through which the reviewer reports. It refuses a review that people could not use, and says why.
type form struct {
	subject Subject
	// root is the reviewer's working directory. The other tools take paths that start with it, so this one does too.
	root      string
	redact    func(string) string
	submitted *event.Opinion
}

// review holds the tool's arguments.
type review struct {
	Findings *[]struct {
		Kind, Path, Reason string
		Line               int
	}
	Earlier []struct {
		ID    int
		Fixed *bool
	}
	NotReviewed string `json:"not_reviewed"`
}

func (f *form) tool() agent.HostTool {
	return agent.HostTool{
		Definition: tool.Definition{
			Name:        "submit_review",
			Description: "Hand in your review, which ends your work.",
			Schema:      json.RawMessage(formSchema),
		},
		Run:   f.submit,
		Final: true,
	}
}

func (f *form) submit(_ context.Context, call model.ToolCall) (tool.Result, error) {
	if f.submitted != nil {
		return tool.Refuse("You have already submitted your review."), nil
	}
	var given review
	if err := json.Unmarshal(call.Arguments, &given); err != nil {
		return tool.Refuse("Not submitted: the arguments do not fit the schema: %v.", err), nil
	}
	earlier, badEarlier := f.earlierFindings(given)
	added, badNew := f.newFindings(given, len(earlier)+1)
	if err := errors.Join(badEarlier, badNew); err != nil {
		return tool.Refuse("Not submitted. Correct this, and send the whole review again:\n%v", err), nil
	}
	f.submitted = &event.Opinion{
		Commit:          f.subject.Commit,
		Base:            f.subject.Base,
		DescriptionHash: hashOf(f.subject.Description),
		Findings:        slices.Concat(earlier, added),
		NotReviewed:     untrusted.Line(f.plain(given.NotReviewed), maxReasonLength),
	}
	// A later review covers only the revision, so what the first one left out is still not reviewed.
	if f.subject.Earlier != nil && f.subject.Earlier.NotReviewed != "" {
		f.submitted.NotReviewed = f.subject.Earlier.NotReviewed
	}
	return tool.Result{Content: "Submitted, with " + task.Count(len(added), "new finding") + "."}, nil
}

// earlierFindings returns the last review's findings, with the reviewer's verdicts. Each open one needs a verdict.
func (f *form) earlierFindings(given review) ([]event.OpinionFinding, error) {
	if f.subject.Earlier == nil {
		return nil, nil
	}
	fixed := map[int]*bool{}
	for _, verdict := range given.Earlier {
		fixed[verdict.ID] = verdict.Fixed
	}
	findings := slices.Clone(f.subject.Earlier.Findings)
	var mistakes []error
	for i, finding := range findings {
		switch {
		case fixed[finding.ID] != nil:
			findings[i].Fixed = *fixed[finding.ID]
		case !finding.Fixed:
			mistakes = append(mistakes, fmt.Errorf("earlier: say whether finding %d is fixed", finding.ID))
		}
	}
	return findings, errors.Join(mistakes...)
}

func (f *form) newFindings(given review, firstID int) (findings []event.OpinionFinding, _ error) {
	if given.Findings == nil {
		return nil, errors.New("findings: give a list, which is empty if you found nothing new")
	}
	if len(*given.Findings) > maxFindings {
		return nil, fmt.Errorf("findings: keep the %d that matter most", maxFindings)
	}
	var mistakes []error
	for i, entry := range *given.Findings {
		finding := event.OpinionFinding{
			ID:     firstID + i,
			Kind:   strings.ToLower(entry.Kind),
			Path:   path.Clean(strings.TrimPrefix(entry.Path, f.root+"/")),
			Line:   entry.Line,
			Reason: f.plain(entry.Reason),
		}
		for _, err := range []error{checkWording(finding), f.locate(&finding)} {
			if err != nil {
				mistakes = append(mistakes, fmt.Errorf("findings[%d]: %w", i, err))
			}
		}
		findings = append(findings, finding)
	}
	return findings, errors.Join(mistakes...)
}

func checkWording(finding event.OpinionFinding) error {
	length := utf8.RuneCountInString(finding.Reason)
	switch {
	case kindLabels[finding.Kind] == "":
		return fmt.Errorf("kind is one of %s", strings.Join(slices.Sorted(maps.Keys(kindLabels)), ", "))
	case length == 0:
		return errors.New("give a reason")
	case length > maxReasonLength:
		return fmt.Errorf("the reason has %d characters; shorten it to %d", length, maxReasonLength)
	}
	return nil
}

// locate checks that the reviewed commit has a finding's line, and notes the line's hash.
func (f *form) locate(finding *event.OpinionFinding) error {
	lines, err := linesOf(f.subject.Files, finding.Path)
	isChanged := slices.Contains(f.subject.Change.Paths, finding.Path)
	switch {
	case err != nil && !isChanged:
		return fmt.Errorf("the reviewed commit has no file %q; give a path from the repository's root, "+
			"and for a missing file, the changed line that needs it", finding.Path)
	case len(lines) == 0:
		finding.Line = 0
	case finding.Line < 1 || finding.Line > len(lines):
		return fmt.Errorf("%s has lines 1 to %d in the reviewed commit", finding.Path, len(lines))
	default:
		finding.LineHash = hashOf(lines[finding.Line-1])
	}
	return nil
}

// plain returns a model's text as one line, without secrets or invisible characters.
func (f *form) plain(text string) string {
	return strings.Join(strings.Fields(f.redact(untrusted.Visible(f.redact(text)))), " ")
}

// linesOf returns a file's lines. A binary file has none.
func linesOf(files fs.FS, name string) ([]string, error) {
	content, err := fs.ReadFile(files, name)
	if err != nil || slices.Contains(content, 0) {
		return nil, err
	}
	return slices.Collect(strings.Lines(string(content))), nil
}
