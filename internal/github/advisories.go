package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v62/github"
	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/dependency"
	"github.com/handoff/handoff/internal/dependency/lockfile"
)

const (
	// maxAffectsBytes keeps a request's address below the 8 KB that servers commonly accept.
	maxAffectsBytes         = 6000
	parallelAdvisoryQueries = 4
)

// advisoryTypes need a request each.
var advisoryTypes = []string{"reviewed", "malware"}

var advisoryEcosystems = map[lockfile.Ecosystem]string{
	lockfile.Go: "go", lockfile.NPM: "npm", lockfile.PyPI: "pip", lockfile.Crates: "rust",
	lockfile.RubyGems: "rubygems", lockfile.Packagist: "composer", lockfile.Maven: "maven", lockfile.NuGet: "nuget",
}

type globalAdvisory struct {
	ID                      string `json:"ghsa_id"`
	Summary, Type, Severity string
	WithdrawnAt             string `json:"withdrawn_at"`
	Vulnerabilities         []struct {
		Package struct{ Ecosystem, Name string }
		Fixed   string `json:"first_patched_version"`
	}
}

// about returns what the advisory says of a package. It reports false unless it is serious and names the package.
func (a globalAdvisory) about(p lockfile.Package) (dependency.Advisory, bool) {
	advisory := dependency.Advisory{
		Package: p, ID: a.ID, Summary: a.Summary, Severity: dependency.SeverityOf(a.Severity),
	}
	if a.Type == "malware" {
		advisory.Severity = dependency.Malware
	}
	for _, v := range a.Vulnerabilities {
		if v.Package.Ecosystem == advisoryEcosystems[p.Ecosystem] && p.IsNamed(v.Package.Name) {
			advisory.Fixes = append(advisory.Fixes, v.Fixed)
		}
	}
	return advisory, advisory.Fixes != nil && advisory.Severity != 0 && a.WithdrawnAt == ""
}

// Advisories looks packages up in GitHub's advisory database. It uses the App's access to repo, if it has any. repo is
// empty for a repository that is not on GitHub.
func (c *Client) Advisories(
	ctx context.Context, repo string, packages []lockfile.Package,
) ([]dependency.Advisory, error) {
	database := advisoryDatabase{c, c.api}
	if repo != "" {
		r, err := c.forRepo(repo)
		if err != nil {
			return nil, err
		}
		database.api = r.api
	}
	batches := advisoryBatches(packages)
	found := make([][]dependency.Advisory, len(advisoryTypes)*len(batches))
	var group errgroup.Group
	group.SetLimit(parallelAdvisoryQueries)
	for i, kind := range advisoryTypes {
		group.Go(func() error { return database.requireAny(ctx, kind) })
		for j, batch := range batches {
			group.Go(func() (err error) {
				found[i*len(batches)+j], err = database.lookUp(ctx, kind, batch)
				return err
			})
		}
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

// advisoryBatches groups packages of one ecosystem, as many as fit in a request.
func advisoryBatches(packages []lockfile.Package) (batches [][]lockfile.Package) {
	byEcosystem := func(a, b lockfile.Package) int { return strings.Compare(string(a.Ecosystem), string(b.Ecosystem)) }
	sorted := slices.SortedStableFunc(slices.Values(packages), byEcosystem)
	size := 0
	for i, p := range sorted {
		length := len(url.QueryEscape(affects(p) + ","))
		if i == 0 || p.Ecosystem != sorted[i-1].Ecosystem || size+length > maxAffectsBytes {
			batches = append(batches, nil)
			size = 0
		}
		size += length
		batches[len(batches)-1] = append(batches[len(batches)-1], p)
	}
	return batches
}

func affects(p lockfile.Package) string { return strings.TrimSuffix(p.Name+"@"+p.Version, "@") }

type advisoryDatabase struct {
	client *Client
	api    *gh.Client
}

// requireAny keeps an empty database from passing every package. An Enterprise Server gets its advisories through
// GitHub Connect, which may be off.
func (d advisoryDatabase) requireAny(ctx context.Context, kind string) error {
	some, _, err := d.page(ctx, url.Values{"type": {kind}, "per_page": {"1"}})
	if err == nil && len(some) == 0 {
		return fmt.Errorf("this GitHub has no %s advisories, so an admin must connect it to GitHub's advisory "+
			"database or set HANDOFF_OSV_URL", kind)
	}
	return err
}

func (d advisoryDatabase) lookUp(
	ctx context.Context, kind string, batch []lockfile.Package,
) (found []dependency.Advisory, _ error) {
	listed, err := d.list(ctx, kind, batch)
	if err != nil {
		return nil, err
	}
	// An answer does not say which version matched. Where an advisory names several of the batch, each is asked alone.
	ambiguous := map[lockfile.Package]bool{}
	for _, candidate := range listed {
		var named []dependency.Advisory
		for _, p := range batch {
			if advisory, applies := candidate.about(p); applies {
				named = append(named, advisory)
			}
		}
		for _, advisory := range named {
			ambiguous[advisory.Package] = ambiguous[advisory.Package] || len(named) > 1
		}
		found = append(found, named...)
	}
	found = slices.DeleteFunc(found, func(a dependency.Advisory) bool { return ambiguous[a.Package] })
	for _, p := range batch {
		if !ambiguous[p] {
			continue
		}
		own, err := d.lookUp(ctx, kind, []lockfile.Package{p})
		if err != nil {
			return found, err
		}
		found = append(found, own...)
	}
	return found, nil
}

func (d advisoryDatabase) list(
	ctx context.Context, kind string, batch []lockfile.Package,
) (all []globalAdvisory, _ error) {
	query := url.Values{
		"type":      {kind},
		"ecosystem": {advisoryEcosystems[batch[0].Ecosystem]},
		"affects":   {strings.Join(convert(batch, affects), ",")},
		"per_page":  {strconv.Itoa(MaxPageSize)},
	}
	for {
		advisories, after, err := d.page(ctx, query)
		all = append(all, advisories...)
		if err != nil || after == "" {
			return all, err
		}
		query.Set("after", after)
	}
}

// page returns one page of advisories, and the cursor of the next.
func (d advisoryDatabase) page(ctx context.Context, query url.Values) (page []globalAdvisory, after string, _ error) {
	resp, err := call(ctx, d.api, http.MethodGet, "advisories?"+query.Encode(), nil, &page)
	if err != nil {
		return nil, "", d.client.classify(err, "reading GitHub's advisories")
	}
	return page, resp.After, nil
}
