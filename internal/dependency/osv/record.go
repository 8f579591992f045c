package osv

import (
	"cmp"
	"slices"
	"strings"

	cvss30 "github.com/pandatix/go-cvss/30"
	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"

	"github.com/handoff/handoff/internal/dependency"
	"github.com/handoff/handoff/internal/dependency/lockfile"
)

// record is an advisory in the OSV schema.
type record struct {
	ID, Summary, Withdrawn string
	Aliases                []string
	Severity               []struct{ Score string }
	Affected               []struct {
		Package packageName
		Ranges  []struct {
			Type   string
			Events []struct{ Fixed string }
		}
	}
	// Each database has its own fields here. These are GitHub's.
	Database struct {
		Severity any
		CWEs     []string `json:"cwe_ids"`
	} `json:"database_specific"`
}

// advisoriesIn returns one advisory for each problem, although several databases may have a record of it.
func advisoriesIn(records []record, p lockfile.Package) (advisories []dependency.Advisory) {
	slices.SortFunc(records, func(a, b record) int {
		return cmp.Or(cmp.Compare(b.severity(), a.severity()), cmp.Compare(a.ID, b.ID))
	})
	seen := map[string]bool{}
	for _, r := range records {
		if r.Withdrawn != "" {
			continue
		}
		isRepeat := false
		for _, id := range append(r.Aliases, r.ID) {
			isRepeat = isRepeat || seen[id]
		}
		for _, id := range append(r.Aliases, r.ID) {
			seen[id] = true
		}
		if !isRepeat {
			advisories = append(advisories, dependency.Advisory{
				Package: p, ID: r.ID, Summary: r.Summary, Severity: r.severity(), Fixes: r.fixes(p),
			})
		}
	}
	return advisories
}

// embeddedMaliciousCode is the weakness by which GitHub's records mark malware.
const embeddedMaliciousCode = "CWE-506"

func (r record) severity() (severity dependency.Severity) {
	if strings.HasPrefix(r.ID, "MAL-") || slices.Contains(r.Database.CWEs, embeddedMaliciousCode) {
		return dependency.Malware
	}
	if rating, isRated := r.Database.Severity.(string); isRated {
		return dependency.SeverityOf(rating)
	}
	for _, vector := range r.Severity {
		rating, _ := cvss31.Rating(scoreOf(vector.Score)) // Versions 3 and 4 rate scores alike.
		severity = max(severity, dependency.SeverityOf(rating))
	}
	return severity
}

// scoreOf returns 0 for a vector that it cannot read.
func scoreOf(vector string) float64 {
	if parsed, err := cvss40.ParseVector(vector); err == nil {
		return parsed.Score()
	}
	if parsed, err := cvss31.ParseVector(vector); err == nil {
		return parsed.BaseScore()
	}
	if parsed, err := cvss30.ParseVector(vector); err == nil {
		return parsed.BaseScore()
	}
	return 0
}

func (r record) fixes(p lockfile.Package) (fixes []string) {
	for _, affected := range r.Affected {
		if affected.Package.Ecosystem != p.Ecosystem || !p.IsNamed(affected.Package.Name) {
			continue
		}
		for _, versions := range affected.Ranges {
			for _, event := range versions.Events {
				if event.Fixed != "" && versions.Type != "GIT" {
					fixes = append(fixes, event.Fixed)
				}
			}
		}
	}
	return fixes
}
