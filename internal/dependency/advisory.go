package dependency

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/dependency/lockfile"
	"github.com/handoff/handoff/internal/lazyregexp"
)

// Severity ranks the advisories that are worth a finding.
type Severity int

// The zero Severity is for an advisory that is rated lower, or not at all.
const (
	High Severity = iota + 1
	Critical
	Malware
)

// SeverityOf reads a rating such as "high".
func SeverityOf(rating string) Severity {
	return map[string]Severity{"high": High, "critical": Critical}[strings.ToLower(rating)]
}

// Advisory is a published warning that applies to a package.
type Advisory struct {
	Package     lockfile.Package
	ID, Summary string
	Severity    Severity
	// Fixes has the first fixed version of each of the package's affected ranges.
	Fixes []string
}

// Source looks up the advisories of some packages. The source decides which versions are affected. With an error, it
// still returns what it has found.
type Source func(ctx context.Context, packages []lockfile.Package) ([]Advisory, error)

// fix returns the nearest fixed version that is no downgrade, or "".
func (a Advisory) fix() (nearest string) {
	current := releaseOf(a.Package.Version)
	for _, fix := range a.Fixes {
		release := releaseOf(fix)
		isUpgrade := release != nil && slices.Compare(release, current) >= 0
		if isUpgrade && (nearest == "" || slices.Compare(release, releaseOf(nearest)) < 0) {
			nearest = fix
		}
	}
	return nearest
}

var releaseNumbers = lazyregexp.New(`^\d+(\.\d+)*`)

// releaseOf returns the numbers that start a version, which every ecosystem orders in the same way.
func releaseOf(version string) (numbers []int) {
	for part := range strings.SplitSeq(releaseNumbers.FindString(strings.TrimPrefix(version, "v")), ".") {
		if number, err := strconv.Atoi(part); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
