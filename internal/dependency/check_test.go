package dependency

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/dependency/lockfile"
)

type files = map[string]string

func changeOf(before, after files) Change {
	paths := map[string]bool{}
	tree := func(contents files) fstest.MapFS {
		all := fstest.MapFS{}
		for path, text := range contents {
			all[path] = &fstest.MapFile{Data: []byte(text)}
			paths[path] = true
		}
		return all
	}
	change := Change{Before: tree(before), After: tree(after)}
	change.Paths = slices.Sorted(maps.Keys(paths))
	return change
}

func TestOnlyNewPackagesAreLookedUp(t *testing.T) {
	const a, b = "requirements.txt", "b/requirements.txt"
	for name, c := range map[string]struct {
		before, after files
		want          string
	}{
		"added and upgraded":    {files{a: "x==1\ny==1"}, files{a: "x==1\ny==2\nz==1"}, "[y 2 z 1]"},
		"removed and reordered": {files{a: "x==1\ny==1\nz==1"}, files{a: "Z==1\nx==1"}, ""},
		"renamed":               {files{a: "x==1"}, files{b: "x==1"}, ""},
		"new to another file":   {files{a: "x==1", b: ""}, files{b: "x==1"}, "[x 1]"},
		"unreadable before":     {files{a: "<<<<<<<\nx==1"}, files{a: "x==1"}, "[x 1]"},
		"no lock file":          {nil, files{"notes.txt": "x==1"}, ""},
	} {
		asked := ""
		report := Check(t.Context(), changeOf(c.before, c.after),
			func(_ context.Context, packages []lockfile.Package) ([]Advisory, error) {
				asked = fmt.Sprint(packages)
				return nil, nil
			})
		assert.Equal(t, c.want, asked, name)
		assert.Empty(t, report.NotChecked, name)
	}
}

func TestFindingsNameTheLineTheAdvisoryAndTheFix(t *testing.T) {
	source := func(_ context.Context, p []lockfile.Package) ([]Advisory, error) {
		return []Advisory{
			{Package: p[0], ID: "A", Summary: "Overflow.", Severity: High, Fixes: []string{"1.9", "3.1", "2.10", ""}},
			{Package: p[0], ID: "B", Severity: Critical, Fixes: []string{"1.9"}},
			{Package: p[0], ID: "mild"},
			{Package: p[1], ID: "C", Severity: Malware},
			{Package: p[2], ID: "of some version", Severity: Critical},
			{Package: p[2], ID: "D", Severity: Malware},
		}, nil
	}
	report := Check(t.Context(), changeOf(nil, files{"requirements.txt": "x==2.9\nevil==1\nloose"}), source)
	var got []string
	for _, finding := range report.Findings {
		got = append(got, fmt.Sprintf("%s:%d %s", finding.Path, finding.Line, finding.Message))
	}
	require.Equal(t, []string{
		"requirements.txt:2 evil 1 is malware (C). Remove it.",
		"requirements.txt:3 loose has had versions that are malware (D). Remove it, or pin a safe version.",
		"requirements.txt:1 x 2.9 has a critical vulnerability (B). No fixed version is known.",
		"requirements.txt:1 x 2.9 has a high-severity vulnerability (A): Overflow. It is fixed in 2.10.",
	}, got)
	assert.Equal(t, "Vulnerabilities cannot be looked up without an exact version: loose.", report.NotChecked)

	moved := Check(t.Context(), changeOf(nil, files{"requirements.txt": "\nx==2.9.1\nevil==1\nloose"}), source)
	assert.Equal(t, report.Findings[3].Key, moved.Findings[3].Key, "another affected version is no fix")
}

func TestWhatCouldNotBeCheckedIsSaid(t *testing.T) {
	partial := func(_ context.Context, p []lockfile.Package) ([]Advisory, error) {
		return []Advisory{{Package: p[0], ID: "A", Severity: High}}, errors.New("refused")
	}
	report := Check(t.Context(), changeOf(nil, files{"requirements.txt": "x==1", "uv.lock": "["}), partial)
	assert.Len(t, report.Findings, 1)
	assert.Equal(t, "uv.lock could not be read: it is not valid TOML. Looking up advisories failed: refused.",
		report.NotChecked)

	var many strings.Builder
	for i := range maxPackages + 1 {
		fmt.Fprintf(&many, "p%d==1\n", i)
	}
	report = Check(t.Context(), changeOf(nil, files{"requirements.txt": many.String()}), partial)
	assert.Equal(t, "The change adds more than 5000 packages.", report.NotChecked)

	synctest.Test(t, func(t *testing.T) {
		silent := func(ctx context.Context, _ []lockfile.Package) ([]Advisory, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		report := Check(t.Context(), changeOf(nil, files{"requirements.txt": "x==1"}), silent)
		assert.Equal(t, "Looking up advisories failed: there was no answer within 15s.", report.NotChecked)
	})
}

func TestAGapKeepsOnlyItsOwnFindingsOpen(t *testing.T) {
	const path = "requirements.txt"
	vulnerable := func(_ context.Context, p []lockfile.Package) ([]Advisory, error) {
		return []Advisory{{Package: p[0], ID: "A", Severity: High}}, nil
	}
	earlier := Check(t.Context(), changeOf(nil, files{path: "x==1"}), vulnerable).Findings[0]
	for name, c := range map[string]struct {
		after   files
		failure error
		fixed   bool
	}{
		"upgraded, beside an unpinned package": {files{path: "x==2\nloose"}, nil, true},
		"upgraded, beside an unreadable file":  {files{path: "x==2", "uv.lock": "["}, nil, true},
		"removed, and the lookup fails":        {files{path: "y==1"}, errors.New("refused"), true},
		"upgraded, and the lookup fails":       {files{path: "x==2"}, errors.New("refused"), false},
		"unpinned":                             {files{path: "x"}, nil, false},
		"unreadable":                           {files{path: "<<<<<<<\nx==1"}, nil, false},
	} {
		report := Check(t.Context(), changeOf(nil, c.after),
			func(context.Context, []lockfile.Package) ([]Advisory, error) { return nil, c.failure })
		require.NotEmpty(t, report.NotChecked, name)
		assert.Equal(t, c.fixed, report.Clears(earlier), name)
	}
}

func TestAManifestCountsWhereNoLockFileCoversIt(t *testing.T) {
	const manifest = `{"dependencies": {"evil": "1.0.0"}}`
	const lock = `{"packages": {"node_modules/evil": {"version": "1.0.0"}}}`
	for name, c := range map[string]struct {
		after          files
		found, skipped string
	}{
		"no lock file":     {files{"a/package.json": manifest}, "a/package.json", ""},
		"an outdated one":  {files{"a/package.json": manifest, "package-lock.json": "{}"}, "a/package.json", ""},
		"a current one":    {files{"a/package.json": manifest, "package-lock.json": lock}, "package-lock.json", ""},
		"a range":          {files{"Cargo.toml": "[dependencies]\nevil = '1'"}, "Cargo.toml", "exact version: evil"},
		"unknown":          {files{"a/App.csproj": "<Project/>"}, "", "dependencies in a/App.csproj"},
		"unknown, covered": {files{"Gemfile": "gem 'a'", "Gemfile.lock": ""}, "", ""},
	} {
		report := Check(t.Context(), changeOf(nil, c.after),
			func(_ context.Context, p []lockfile.Package) ([]Advisory, error) {
				return []Advisory{{Package: p[0], ID: "A", Severity: Malware}}, nil
			})
		found := ""
		for _, finding := range report.Findings {
			found += finding.Path
		}
		assert.Equal(t, c.found, found, name)
		assert.Contains(t, report.NotChecked, c.skipped, name)
		assert.Equal(t, c.skipped == "", report.NotChecked == "", name)
	}
}
