package sarif

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

// Scan is a scanner's results with the files that it scanned.
type Scan struct {
	Results []Result
	Files   fs.FS
}

// identity is what stays the same about a result when its line moves.
type identity struct {
	tool, rule string
	suppressed bool
	// code stands for the result's line, and around for the lines before and after it.
	code, around  [sha256.Size]byte
	path, message string
}

// likenesses go from the closest match to the loosest. The close ones come first so that, of two identical lines, the
// added one is left over. Those without a path match code that has moved to another file.
var likenesses = []func(identity) identity{
	func(id identity) identity { return id },
	func(id identity) identity {
		id.path = ""
		return id
	},
	func(id identity) identity {
		id.around = [sha256.Size]byte{}
		return id
	},
	func(id identity) identity { return id.bare(id.path) },
	func(id identity) identity { return id.bare("") },
}

func (id identity) bare(path string) identity {
	return identity{tool: id.tool, rule: id.rule, suppressed: id.suppressed, code: id.code, path: path}
}

type identified struct {
	Result
	id identity
}

// Introduced returns a finding for each result of head that base does not have, errors first. A result of base accounts
// for only one of head, so a copy of an old problem is new. So is a problem that only head suppresses.
func Introduced(base, head Scan) (findings []task.Finding) {
	old := base.identify()
	introduced := head.identify()
	for _, likeness := range likenesses {
		old, introduced = without(old, introduced, likeness), without(introduced, old, likeness)
	}
	repeats := map[identity]int{}
	for _, result := range introduced {
		id := result.id.bare(result.Path)
		repeats[id]++
		findings = append(findings, task.Finding{
			Tool: task.CodeScanning, Key: task.ConcernKey(fmt.Sprint(id, repeats[id])),
			Path: result.Path, Line: result.Line, Message: result.describe(),
		})
	}
	return findings
}

// without returns the results that are left when each of the others has taken one that is like it.
func without(results, others []identified, likeness func(identity) identity) (left []identified) {
	counts := map[identity]int{}
	for _, other := range others {
		counts[likeness(other.id)]++
	}
	for _, result := range results {
		counts[likeness(result.id)]--
		if counts[likeness(result.id)] < 0 {
			left = append(left, result)
		}
	}
	return left
}

// identify returns the results with errors first, and then in the order of the files.
func (s Scan) identify() []identified {
	sorted := slices.SortedStableFunc(slices.Values(s.Results), func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
	})
	var errors, warnings []identified
	var file source
	for i, r := range sorted {
		if i == 0 || r.Path != sorted[i-1].Path {
			file = readSource(s.Files, r.Path)
		}
		id := identity{tool: r.Tool, rule: r.Rule, suppressed: r.Suppressed, path: r.Path, message: r.Message}
		if r.Line > 0 && r.Line <= len(file) {
			id.code = file.digest(r.Line)
			id.around = file.digest(r.Line-1, r.Line+1)
		} else {
			id.code = sha256.Sum256([]byte(r.Message))
		}
		if r.IsError {
			errors = append(errors, identified{r, id})
		} else {
			warnings = append(warnings, identified{r, id})
		}
	}
	return append(errors, warnings...)
}

// source is the lines of a file. It is empty for a file that is not in the repository, such as a generated one.
type source []string

// These bound the work for a huge or minified file.
const (
	maxLines     = 1 << 20
	maxLineBytes = 2000
)

func readSource(files fs.FS, path string) source {
	content, err := fs.ReadFile(files, path)
	if err != nil {
		return nil
	}
	return strings.SplitN(string(content), "\n", maxLines)
}

// digest ignores white space, so that a formatter changes nothing.
func (s source) digest(lines ...int) [sha256.Size]byte {
	var words []string
	for _, number := range lines {
		if number >= 1 && number <= len(s) {
			line := s[number-1]
			words = append(words, strings.Fields(line[:min(len(line), maxLineBytes)])...)
		}
	}
	return sha256.Sum256([]byte(strings.Join(words, "")))
}

func (r Result) describe() string {
	name := strings.TrimSpace(r.Tool + " " + r.Rule)
	if r.Suppressed {
		return "The change suppresses " + name + ": " + r.Message
	}
	return name + ": " + r.Message
}
