// Package sarif reads code scanners' reports, and finds the results that a change introduced.
package sarif

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// Limits on one report.
const (
	MaxBytes   = 32 << 20
	maxResults = 10_000
)

// Report is what Handoff keeps of a SARIF file.
type Report struct {
	// Tools names the scanners that ran.
	Tools []string `json:"tools,omitempty"`
	// Results has the errors and the warnings. Notes counts the results below those levels.
	Results []Result `json:"results,omitempty"`
	Notes   int      `json:"notes,omitempty"`
}

// HasOpenResults reports whether there is a result that is not suppressed, for which a scanner may exit with an error.
func (report Report) HasOpenResults() bool {
	return report.Notes > 0 || slices.ContainsFunc(report.Results, func(r Result) bool { return !r.Suppressed })
}

// Result is a problem that a scanner reports.
type Result struct {
	Tool string `json:"tool"`
	Rule string `json:"rule,omitempty"`
	// Path is relative to the repository, unless the file is outside it.
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message,omitempty"`
	IsError bool   `json:"is_error,omitempty"`
	// Suppressed means that a comment or a setting tells the scanner to accept the problem.
	Suppressed bool `json:"suppressed,omitempty"`
}

// These types have the parts of SARIF 2.1.0 that Handoff reads.
type (
	run struct {
		Tool struct {
			Driver     component
			Extensions []component
		}
		Invocations        []struct{ ExecutionSuccessful *bool }
		OriginalURIBaseIDs map[string]fileLocation
		Artifacts          []struct{ Location fileLocation }
		// Results is nil if the scanner did not get as far as scanning.
		Results *limitedResults
	}
	component struct {
		Name  string
		Rules []rule
	}
	rule struct {
		ID                   string
		DefaultConfiguration struct{ Level string }
		ShortDescription     message
	}
	result struct {
		RuleID, Kind, Level, BaselineState string
		RuleIndex                          *int
		Rule                               struct{ ID string }
		Message                            message
		Suppressions                       []suppression
		// Only the first location is read.
		Locations [1]struct {
			PhysicalLocation struct {
				ArtifactLocation fileLocation
				Region           struct{ StartLine int }
			}
		}
	}
	message      struct{ Text string }
	suppression  struct{ Status string }
	fileLocation struct {
		URI, URIBaseID string
		Index          *int
	}
)

var errTooManyResults = errors.New("it has more than " + strconv.Itoa(maxResults) + " results")

// limitedResults stops at maxResults, before a long list of tiny results can fill the memory.
type limitedResults []result

// UnmarshalJSON reads the list an item at a time.
func (l *limitedResults) UnmarshalJSON(list []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(list))
	if first, _ := decoder.Token(); first != json.Delim('[') {
		return errors.New("results is not a list")
	}
	for decoder.More() {
		if len(*l) == maxResults {
			return errTooManyResults
		}
		*l = append(*l, result{})
		if err := decoder.Decode(&(*l)[len(*l)-1]); err != nil {
			return err
		}
	}
	return nil
}

// Parse reads a SARIF file. root is the repository's folder, as the scanner saw it.
func Parse(content []byte, root string) (report Report, _ error) {
	var file struct {
		Version string
		Runs    []run
	}
	err := json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &file)
	switch {
	case errors.Is(err, errTooManyResults):
		return Report{}, err
	case err != nil || !strings.HasPrefix(file.Version, "2."):
		return Report{}, errors.New("it is not valid SARIF 2.1")
	case len(file.Runs) == 0:
		return Report{}, errors.New("it records no scan")
	}
	for _, run := range file.Runs {
		if err := report.add(run, root); err != nil {
			return Report{}, err
		}
	}
	return report, nil
}

func (report *Report) add(r run, root string) error {
	tool := cmp.Or(untrusted.Line(r.Tool.Driver.Name, 40), "the scanner")
	finished := r.Results != nil
	for _, invocation := range r.Invocations {
		finished = finished && (invocation.ExecutionSuccessful == nil || *invocation.ExecutionSuccessful)
	}
	if !finished {
		return fmt.Errorf("it says that %s did not finish", tool)
	}
	if len(report.Results)+len(*r.Results) > maxResults {
		return errTooManyResults
	}
	report.Tools = append(report.Tools, tool)
	rules := r.rulesByID()
	for _, found := range *r.Results {
		if cmp.Or(found.Kind, "fail") != "fail" || found.BaselineState == "absent" {
			continue
		}
		id := cmp.Or(found.RuleID, found.Rule.ID, itemAt(r.Tool.Driver.Rules, found.RuleIndex).ID)
		level := cmp.Or(found.Level, rules[id].DefaultConfiguration.Level, "warning")
		if level == "note" || level == "none" {
			report.Notes++
			continue
		}
		location := found.Locations[0].PhysicalLocation
		text := cmp.Or(found.Message.Text, rules[id].ShortDescription.Text)
		report.Results = append(report.Results, Result{
			Tool:       tool,
			Rule:       untrusted.Line(id, 150),
			Path:       untrusted.FirstBytes(r.pathOf(location.ArtifactLocation, root), 1000),
			Line:       max(location.Region.StartLine, 0),
			Message:    text,
			IsError:    level == "error",
			Suppressed: slices.ContainsFunc(found.Suppressions, suppression.isAccepted),
		})
	}
	return nil
}

func (s suppression) isAccepted() bool { return cmp.Or(s.Status, "accepted") == "accepted" }

func (r run) rulesByID() map[string]rule {
	rules := map[string]rule{}
	for _, component := range append(r.Tool.Extensions, r.Tool.Driver) {
		for _, rule := range component.Rules {
			rules[rule.ID] = rule
		}
	}
	return rules
}

// maxBases ends a circle of base addresses.
const maxBases = 5

func (r run) pathOf(location fileLocation, root string) string {
	if location.URI == "" {
		location = itemAt(r.Artifacts, location.Index).Location
	}
	if location.URI == "" {
		return ""
	}
	file := pathIn(location.URI)
	for i := 0; i < maxBases && !path.IsAbs(file); i++ {
		location = r.OriginalURIBaseIDs[location.URIBaseID]
		file = path.Join(pathIn(location.URI), file)
	}
	return strings.TrimPrefix(path.Clean(file), root+"/")
}

// pathIn also takes a path that is not escaped, as some scanners write.
func pathIn(uri string) string {
	uri = strings.TrimPrefix(strings.TrimPrefix(uri, "file://"), "file:")
	if unescaped, err := url.PathUnescape(uri); err == nil {
		return unescaped
	}
	return uri
}

// itemAt returns the zero value for an index that is missing or out of range.
func itemAt[T any](items []T, index *int) (item T) {
	if index != nil && *index >= 0 && *index < len(items) {
		return items[*index]
	}
	return item
}
