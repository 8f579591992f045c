package githubtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Advisory is an entry of the global advisory database. Type is reviewed or malware.
type Advisory struct {
	ID, Type, Severity, Summary string
	Affected                    []AffectedPackage
}

// AffectedPackage lists the versions of a package to which an advisory applies.
type AffectedPackage struct {
	Ecosystem, Name, Fixed string
	Versions               []string
}

// AddAdvisories fills the advisory database. It starts empty, as on an Enterprise Server without GitHub Connect.
func (s *Server) AddAdvisories(advisories ...Advisory) {
	s.mu.Lock()
	defer s.unlock()
	s.advisories = append(s.advisories, advisories...)
}

// listAdvisories pages by cursor, unlike the other listings.
func listAdvisories(c *call) reply {
	isAskedFor := func(p AffectedPackage) bool {
		asked := strings.Split(c.query("affects"), ",")
		hasVersion := func(version string) bool { return slices.Contains(asked, p.Name+"@"+version) }
		return p.Ecosystem == cmp.Or(c.query("ecosystem"), p.Ecosystem) &&
			(c.query("affects") == "" || slices.Contains(asked, p.Name) || slices.ContainsFunc(p.Versions, hasVersion))
	}
	matching := filter(c.server.advisories, func(a Advisory) bool {
		return a.Type == cmp.Or(c.query("type"), "reviewed") && slices.ContainsFunc(a.Affected, isAskedFor)
	})
	start, _ := strconv.Atoi(c.query("after"))
	size, _ := strconv.Atoi(cmp.Or(c.query("per_page"), "30"))
	end := min(start+min(size, c.server.pageLimit), len(matching))
	if end < len(matching) {
		query := c.URL.Query()
		query.Set("after", strconv.Itoa(end))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.server.URL, c.URL.Path, query.Encode()))
	}
	return ok(each(matching[min(start, end):end], c.advisoryJSON))
}

func (c *call) advisoryJSON(a Advisory) object {
	advisory := object{
		"ghsa_id": a.ID, "type": a.Type, "severity": a.Severity, "summary": a.Summary,
		"vulnerabilities": each(a.Affected, func(p AffectedPackage) object {
			vulnerability := fill(object{"package": object{"ecosystem": p.Ecosystem, "name": p.Name}}, nil,
				"vulnerable_version_range first_patched_version vulnerable_functions")
			if p.Fixed != "" {
				vulnerability["first_patched_version"] = p.Fixed
			}
			return vulnerability
		}),
	}
	fill(advisory, c.server.URL+"/advisories/"+a.ID, "url html_url")
	fill(advisory, now(), "published_at updated_at")
	return fill(advisory, nil, "cve_id repository_advisory_url description source_code_location identifiers "+
		"references github_reviewed_at nvd_published_at withdrawn_at cvss cwes credits")
}
