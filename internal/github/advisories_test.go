package github_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/dependency/lockfile"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestAdvisoriesGoToTheVersionsThatTheyAffect(t *testing.T) {
	f := newFixture(t)
	npm := func(name, version string) lockfile.Package {
		return lockfile.Package{Ecosystem: lockfile.NPM, Name: name, Version: version}
	}
	add := func(id, kind, severity string, names ...string) {
		advisory := githubtest.Advisory{ID: id, Type: kind, Severity: severity}
		for _, name := range names {
			advisory.Affected = append(advisory.Affected,
				githubtest.AffectedPackage{Ecosystem: "npm", Name: name, Fixed: "2", Versions: []string{"1"}})
		}
		f.server.AddAdvisories(advisory)
	}
	packages := []lockfile.Package{
		npm("@s/a", "1"), npm("@s/a", "2"), npm("b", "2"), npm("c", "1"),
		{Ecosystem: lockfile.PyPI, Name: "c", Version: "1"},
	}
	for i := range 500 {
		packages = append(packages, npm(fmt.Sprint("harmless-", i), "1"))
	}
	packages = append(packages, npm("evil", ""))
	lookUp := func() (found []string, err error) {
		advisories, err := f.client.Advisories(t.Context(), repoName, packages)
		for _, a := range advisories {
			found = append(found, fmt.Sprint(a.ID, " ", a.Package, " ", a.Fixes))
		}
		return found, err
	}
	add("shared", "reviewed", "high", "@s/a", "b")
	add("mild", "reviewed", "medium", "c")
	add("on the second page", "reviewed", "critical", "c")
	want := []string{"shared @s/a 1 [2]", "on the second page c 1 [2]"}

	found, err := lookUp()
	assert.ErrorContains(t, err, "has no malware advisories", "an empty database clears nothing")
	assert.ElementsMatch(t, want, found)

	add("malware", "malware", "unknown", "evil")
	found, err = lookUp()
	require.NoError(t, err)
	assert.ElementsMatch(t, append(want, "malware evil [2]"), found)
}
