package memory

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// MaxFileBytes is the size of the largest file that can be cited.
	MaxFileBytes = 2 << 20

	maxCitations     = 5
	maxCitationBytes = 300
	maxCitedLines    = 100
)

// Citation is some lines of a file. It keeps their hashes and never their text, which could hold a secret.
type Citation struct {
	Path string `json:"path"`
	// Line counts from 1, and Count is the number of lines.
	Line  int `json:"line"`
	Count int `json:"count"`
	// Hash is of the cited lines. Before and After are of the lines around them, which tell copies apart.
	Hash   uint64 `json:"hash,string"`
	Before uint64 `json:"before,string"`
	After  uint64 `json:"after,string"`
	// Copies is how often the file had the cited lines.
	Copies int `json:"copies"`
	// Commit is a commit of the base from before any renaming of the file.
	Commit string `json:"commit,omitempty"`
}

func (c Citation) String() string {
	if c.Count == 1 {
		return fmt.Sprintf("%s:%d", c.Path, c.Line)
	}
	return fmt.Sprintf("%s:%d-%d", c.Path, c.Line, c.Line+c.Count-1)
}

// Citer turns places, such as a.go:12 or a.go:12-20, into citations.
type Citer struct {
	// Read returns a file of the repository.
	Read func(path string) ([]byte, error)
	// Commit becomes Citation.Commit.
	Commit string
	// Mask hides secrets.
	Mask func(string) string
	// Known citations are kept as they are when a place names one.
	Known []Citation
}

// Cite refuses a place that the files do not have. It ignores blank and repeated places.
func (c Citer) Cite(places []string) (citations []Citation, _ error) {
	places = slices.DeleteFunc(slices.Clone(places), func(p string) bool { return untrusted.Typed(p) == "" })
	if len(places) > maxCitations {
		return nil, refuse.Input("citations", "A fact can have up to %d citations.", maxCitations)
	}
	for _, place := range places {
		citation, err := c.cite(untrusted.Typed(place))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(citations, citation) {
			citations = append(citations, citation)
		}
	}
	return citations, nil
}

func (c Citer) cite(place string) (Citation, error) {
	if len(place) > maxCitationBytes {
		return Citation{}, refuse.Input("citations", "A citation can have up to %d characters.", maxCitationBytes)
	}
	if hasSecret(place, c.Mask) {
		return Citation{}, refuse.Input("citations", "A citation seems to hold a secret or a credential.")
	}
	cited, err := parsePlace(place)
	if err != nil {
		return cited, err
	}
	if i := slices.IndexFunc(c.Known, func(k Citation) bool { return k.String() == cited.String() }); i >= 0 {
		return c.Known[i], nil
	}
	content, err := c.Read(cited.Path)
	if err != nil {
		return cited, refuse.Input("citations", "The repository has no file %q that can be cited.", cited.Path)
	}
	file := linesOf(content)
	start := cited.Line - 1
	switch {
	case file == nil:
		return cited, refuse.Input("citations", "Only a text file of up to %d MiB can be cited, and %q is not one.",
			MaxFileBytes>>20, cited.Path)
	case start+cited.Count > len(file):
		return cited, refuse.Input("citations", "The file %q ends at line %d.", cited.Path, len(file))
	case file[start : start+cited.Count].areBlank():
		return cited, refuse.Input("citations", "There is no text at %s.", cited)
	}
	cited.Hash = file[start : start+cited.Count].hash()
	cited.Commit = c.Commit
	return file.anchor(cited, start), nil
}

var placeForm = lazyregexp.New(`^([^\t\n\r]+):(\d{1,8})(?:-(\d{1,8}))?$`)

func parsePlace(place string) (Citation, error) {
	parts := placeForm.FindStringSubmatch(place)
	if parts == nil || untrusted.Visible(place) != place || !fs.ValidPath(path.Clean(parts[1])) {
		return Citation{}, refuse.Input("citations",
			"Write a citation as path:line or path:first-last, from the top of the repository, not as %q.", place)
	}
	first, _ := strconv.Atoi(parts[2]) // The form allows only a few digits.
	last, _ := strconv.Atoi(cmp.Or(parts[3], parts[2]))
	if first < 1 || last < first || last-first >= maxCitedLines {
		return Citation{}, refuse.Input("citations",
			"A citation covers 1 to %d lines, counted from 1, which %q does not.", maxCitedLines, place)
	}
	return Citation{Path: path.Clean(parts[1]), Line: first, Count: last - first + 1}, nil
}
