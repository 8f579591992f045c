package evidence

import (
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// maxEarlierRuns limits how many earlier commits have their tests put back.
const maxEarlierRuns = 5

// EarlierCommit is a commit between a change's two sides. Tests that it added must last too.
type EarlierCommit struct {
	SHA string
	// Own is the difference from the base, as it was then, to the commit.
	Own Change
	// ChangedSince lists the files that differ between the commit and the change's result.
	ChangedSince []string
	// Superseded means that the commit is a draft, which its author went on from before the agent saw it. Its tests may
	// have been rewritten for any reason, so they are not put back.
	Superseded bool
}

// compareEarlier flags what became of the tests that earlier commits added or changed. It returns the runs that would
// show whether the rewritten ones still pass.
func (in *inspection) compareEarlier(checks []task.Check) (runs []PutBack) {
	judged := map[string]bool{}
	for _, commit := range in.Earlier {
		// Other files differ only because the base was merged in.
		paths := slices.DeleteFunc(slices.Clone(commit.ChangedSince), func(file string) bool {
			return !slices.Contains(commit.Own.Paths, file) && !slices.Contains(in.Paths, file)
		})
		since := in.part(Change{Before: commit.Own.After, After: in.After, Paths: paths})
		since.since = commit.SHA
		since.concerns = in.ownTests(commit, judged)
		report := since.compareTests()
		since.compareExtendedChecks(commit.Own, checks)

		isOwn := func(file string) bool { return slices.Contains(commit.Own.Paths, file) }
		for _, flag := range since.flags {
			if flag.Weakens() || flag.Kind == task.TestChanged && !commit.Superseded {
				in.addOnce(flag)
			}
		}
		// A test can also be switched off from outside, by a later helper or hook.
		affected := slices.ContainsFunc(report.TestPaths, func(file string) bool {
			return (isOwn(file) || !exists(commit.Own.Before, file)) && since.affectsOldTests(file) &&
				!in.isAsOnBase(file)
		})
		spliced := since.spliced()
		others := slices.Concat(since.controls(), slices.Sorted(maps.Keys(spliced)))
		hasTests := slices.ContainsFunc(commit.Own.Paths,
			func(file string) bool { return roleOf(file) != productRole || path.Ext(file) == ".rs" })
		if hasTests && (affected || len(others) > 0) && !commit.Superseded {
			paths := slices.Concat(report.TestPaths, missing(others, report.TestPaths))
			runs = append(runs, PutBack{Commit: commit.SHA, Paths: paths, Spliced: spliced})
		}
	}
	return in.distinct(runs)
}

// isAsOnBase reports whether the base has the file, and the change leaves it alone.
func (in *inspection) isAsOnBase(file string) bool {
	return !slices.Contains(in.Paths, file) && exists(in.Before, file)
}

// ownTests returns a filter for the tests that a commit has and its base does not. The filter accepts each version of a
// test once, and no test that has since been restored to what the base has.
func (in *inspection) ownTests(commit EarlierCommit, judged map[string]bool) func(*test) bool {
	onBase := map[string]bool{}
	parsed := map[string]bool{}
	return func(t *test) bool {
		file := t.file.path
		if !slices.Contains(commit.Own.Paths, file) {
			return false
		}
		if !parsed[file] {
			parsed[file] = true
			if content, found := in.read(commit.Own.Before, file); found {
				base := in.parsed.parseTestFile(file, content)
				for _, old := range append(base.tests, base.outside) {
					onBase[old.version()] = true
				}
			}
		}
		if onBase[t.version()] || judged[t.version()] || t.counterpart != nil && onBase[t.counterpart.version()] {
			return false
		}
		judged[t.version()] = true
		return true
	}
}

func (t *test) version() string { return t.file.path + "\x00" + t.name + "\x00" + t.body }

// compareExtendedChecks flags a check that an earlier commit made run more tests, and that has been cut back since.
func (in *inspection) compareExtendedChecks(own Change, checks []task.Check) {
	then := in.part(own)
	then.compareChecks(checks)
	if len(then.extended) == 0 {
		return
	}
	now := in.part(in.Change)
	now.since = in.since
	now.compareChecks(checks)
	for _, flag := range now.flags {
		if slices.Contains(then.extended, flag.Path) {
			in.flags = append(in.flags, flag)
		}
	}
}

// addOnce adds a flag about an earlier commit, unless another flag says the same.
func (in *inspection) addOnce(flag task.Flag) {
	finding := func(f task.Flag) string { return sincePrefix.ReplaceAllString(f.Detail, "") }
	if !slices.ContainsFunc(in.flags, func(f task.Flag) bool { return finding(f) == finding(flag) }) {
		in.flags = append(in.flags, flag)
	}
}

var sincePrefix = pattern(`\ASince \w+, an earlier commit of this branch: `)

// distinct drops each run that would put back the same files as the one before it.
func (in *inspection) distinct(runs []PutBack) []PutBack {
	trees := map[string]fs.FS{}
	for _, commit := range in.Earlier {
		trees[commit.SHA] = commit.Own.After
	}
	return slices.CompactFunc(runs, func(a, b PutBack) bool {
		return slices.Equal(a.Paths, b.Paths) && !slices.ContainsFunc(a.Paths, func(file string) bool {
			one, _ := in.read(trees[a.Commit], file)
			other, _ := in.read(trees[b.Commit], file)
			return one != other
		})
	})
}
