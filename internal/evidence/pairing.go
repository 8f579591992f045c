package evidence

import (
	"path"
	"slices"
)

const (
	// renamedSimilarity is how similar two tests' words must be for one to count as the other, renamed.
	renamedSimilarity = 0.6
	// maxComparisons limits the search for renamed tests. A test that stays unpaired counts as deleted.
	maxComparisons = 2_000_000
)

// pairTests matches each test before the change with its counterpart after it. It tries the strictest comparison first:
// the same file, name and body. It ends with tests whose bodies are only similar.
func pairTests(before, after []*testFile) {
	old := testsOf(before)
	current := testsOf(after)
	pairBy(old, current, func(t *test) string { return t.file.path + "\x00" + t.name + "\x00" + t.body })
	pairBy(old, current, func(t *test) string { return t.name + "\x00" + t.body })
	pairBy(old, current, func(t *test) string { return t.file.path + "\x00" + t.name })
	pairBy(old, current, func(t *test) string { return t.body })
	pairBy(old, current, func(t *test) string { return t.name })
	pairSimilar(old, current)
}

// pairFiles matches each file before the change with its counterpart after it, by pairing their outside code. A file
// that moved is recognised by where its tests went.
func pairFiles(before, after []*testFile) {
	old := outsideCodeOf(before)
	current := outsideCodeOf(after)
	pairBy(old, current, func(t *test) string { return t.file.path })
	for _, t := range old {
		i := slices.IndexFunc(t.file.tests,
			func(t *test) bool { return t.counterpart != nil && t.counterpart.file.outside.counterpart == nil })
		if t.counterpart == nil && i >= 0 {
			pair(t, t.file.tests[i].counterpart.file.outside)
		}
	}
	pairBy(old, current, func(t *test) string { return t.body })
	pairSimilar(old, current)
}

func testsOf(files []*testFile) (tests []*test) {
	for _, f := range files {
		tests = append(tests, f.tests...)
	}
	return tests
}

func outsideCodeOf(files []*testFile) (outside []*test) {
	for _, f := range files {
		outside = append(outside, f.outside)
	}
	return outside
}

func unpaired(tests []*test) []*test {
	return slices.DeleteFunc(slices.Clone(tests), func(t *test) bool { return t.counterpart != nil })
}

func pair(a, b *test) {
	a.counterpart = b
	b.counterpart = a
}

// canBecome reports whether the runner that found the file f would also find the file next.
func (f *testFile) canBecome(next *testFile) bool {
	if f.role == dataRole || next.role == dataRole {
		return f.role == next.role && path.Ext(f.path) == path.Ext(next.path)
	}
	l := languageOf(f.path)
	return l == languageOf(next.path) && (next.role >= f.role || l.inline) && (f.hidden || !next.hidden)
}

// pairBy pairs the unpaired tests that have the same key.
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

// pairSimilar pairs each remaining test with the most similar unpaired one, if that is similar enough.
func pairSimilar(old, current []*test) {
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
		most := renamedSimilarity
		for _, candidate := range current {
			score := similarity(t.words, candidate.words)
			if candidate.counterpart == nil && score >= most && t.file.canBecome(candidate.file) {
				best = candidate
				most = score
			}
		}
		if best != nil {
			pair(t, best)
		}
	}
}

// bag is a multiset of lines.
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
