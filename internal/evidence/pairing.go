package evidence

import (
	"path"
	"slices"
)

const (
	// renamedLikeness is how much of its words a test keeps when it is renamed, and not replaced.
	renamedLikeness = 0.6
	// maxComparisons bounds the search for renamed tests. What it leaves unpaired counts as deleted.
	maxComparisons = 2_000_000
)

// pairTests finds what became of each test: by name in its file, by name anywhere, then by its body.
func pairTests(before, after []*testFile) {
	old := testsOf(before)
	current := testsOf(after)
	pairBy(old, current, func(t *test) string { return t.file.path + "\x00" + t.name + "\x00" + t.body })
	pairBy(old, current, func(t *test) string { return t.name + "\x00" + t.body })
	pairBy(old, current, func(t *test) string { return t.file.path + "\x00" + t.name })
	pairBy(old, current, func(t *test) string { return t.body })
	pairBy(old, current, func(t *test) string { return t.name })
	pairAlike(old, current)
}

// pairFiles does the same for what is in a file besides its tests.
func pairFiles(before, after []*testFile) {
	old := restsOf(before)
	current := restsOf(after)
	pairBy(old, current, func(t *test) string { return t.file.path })
	for _, t := range old {
		i := slices.IndexFunc(t.file.tests,
			func(t *test) bool { return t.became != nil && t.became.file.rest.became == nil })
		if t.became == nil && i >= 0 {
			pair(t, t.file.tests[i].became.file.rest)
		}
	}
	pairBy(old, current, func(t *test) string { return t.body })
	pairAlike(old, current)
}

func testsOf(files []*testFile) (tests []*test) {
	for _, f := range files {
		tests = append(tests, f.tests...)
	}
	return tests
}

func restsOf(files []*testFile) (rests []*test) {
	for _, f := range files {
		rests = append(rests, f.rest)
	}
	return rests
}

func unpaired(tests []*test) []*test {
	return slices.DeleteFunc(slices.Clone(tests), func(t *test) bool { return t.became != nil })
}

func pair(a, b *test) { a.became, b.became = b, a }

// canBecome reports whether whatever ran the one file would still find the other.
func (f *testFile) canBecome(next *testFile) bool {
	if f.role == data || next.role == data {
		return f.role == next.role && path.Ext(f.path) == path.Ext(next.path)
	}
	l := languageOf(f.path)
	return l == languageOf(next.path) && (next.role >= f.role || l.inline) && (f.hidden || !next.hidden)
}

func pairBy(old, current []*test, key func(*test) string) {
	free := map[string][]*test{}
	for _, t := range unpaired(current) {
		free[key(t)] = append(free[key(t)], t)
	}
	for _, t := range unpaired(old) {
		candidates := free[key(t)]
		if i := slices.IndexFunc(candidates, func(c *test) bool { return t.file.canBecome(c.file) }); i >= 0 {
			pair(t, candidates[i])
			candidates[i] = candidates[0]
			free[key(t)] = candidates[1:]
		}
	}
}

func pairAlike(old, current []*test) {
	old = unpaired(old)
	current = unpaired(current)
	if n := len(old) * len(current); n == 0 || n > maxComparisons {
		return
	}
	for _, t := range slices.Concat(old, current) {
		t.words = wordsOf(t.body)
	}
	for _, t := range old {
		var best *test
		most := renamedLikeness
		for _, candidate := range current {
			if alike := likeness(t.words, candidate.words); candidate.became == nil && alike >= most &&
				t.file.canBecome(candidate.file) {
				best = candidate
				most = alike
			}
		}
		if best != nil {
			pair(t, best)
		}
	}
}

// bag counts lines.
type bag map[string]int

// missing returns the lines of a that b lacks, or has fewer of.
func missing(a, b []string) []string {
	have := bag{}
	have.add(b)
	return have.take(a)
}

func (b bag) add(lines []string) {
	for _, line := range lines {
		b[line]++
	}
}

// take removes the lines from the bag, and returns those that were not in it.
func (b bag) take(lines []string) (absent []string) {
	for _, line := range lines {
		if b[line] > 0 {
			b[line]--
		} else {
			absent = append(absent, line)
		}
	}
	return absent
}
