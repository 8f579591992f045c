package memory

import (
	"bytes"
	"cmp"
	"hash/fnv"
	"slices"
)

const (
	// blank is the hash of a line without text.
	blank = 0
	// contextLines is how many lines on each side of a citation tell its copies apart.
	contextLines = 2
)

// lines has a hash for each line of a file. The hashes ignore line endings, a byte order mark and the amount of space,
// so that a formatter makes no fact stale.
type lines []uint64

// linesOf returns nil for a file that is empty, binary or too large.
func linesOf(content []byte) (file lines) {
	if len(content) > MaxFileBytes || bytes.IndexByte(content, 0) >= 0 {
		return nil
	}
	for line := range bytes.Lines(bytes.TrimPrefix(content, []byte("\uFEFF"))) {
		sum := uint64(blank)
		hash := fnv.New64a()
		for word := range bytes.FieldsSeq(line) {
			hash.Write(word)
			hash.Write([]byte{' '})
			sum = hash.Sum64()
		}
		file = append(file, sum)
	}
	return file
}

func (l lines) areBlank() bool { return slices.Max(l) == blank }

func (l lines) hash() (sum uint64) {
	const fnvPrime = 1099511628211
	for _, line := range l {
		sum = sum*fnvPrime + line
	}
	return sum
}

// context hashes the nearest lines with text, from an index in the direction of step.
func (l lines) context(from, step int) uint64 {
	var nearest lines
	for i := from; i >= 0 && i < len(l) && len(nearest) < contextLines; i += step {
		if l[i] != blank {
			nearest = append(nearest, l[i])
		}
	}
	return nearest.hash()
}

// copiesOf returns each index at which the cited lines start.
func (l lines) copiesOf(c Citation) (starts []int) {
	for start := 0; start+c.Count <= len(l); start++ {
		if l[start:start+c.Count].hash() == c.Hash {
			starts = append(starts, start)
		}
	}
	return starts
}

// anchor returns the citation as it stands at an index of this file.
func (l lines) anchor(c Citation, start int) Citation {
	c.Line = start + 1
	c.Before = l.context(start-1, -1)
	c.After = l.context(start+c.Count, 1)
	c.Copies = len(l.copiesOf(c))
	return c
}

// sidesKept counts the sides, up to two, on which a copy has the lines that were around the citation.
func (l lines) sidesKept(c Citation, start int) (sides int) {
	if l.context(start-1, -1) == c.Before {
		sides++
	}
	if l.context(start+c.Count, 1) == c.After {
		sides++
	}
	return sides
}

// find returns the citation at the copy of its lines that is most like the original, and that copy's sidesKept.
func (l lines) find(c Citation) (_ Citation, sides int, found bool) {
	starts := l.copiesOf(c)
	if len(starts) == 0 {
		return c, 0, false
	}
	distance := func(start int) int { return max(start+1-c.Line, c.Line-start-1) }
	best := slices.MaxFunc(starts, func(a, b int) int {
		return cmp.Or(cmp.Compare(l.sidesKept(c, a), l.sidesKept(c, b)), cmp.Compare(distance(b), distance(a)))
	})
	sides = l.sidesKept(c, best)
	if len(starts) < c.Copies && sides < 2 {
		return c, 0, false // A copy has gone, and it may be the one that was cited.
	}
	return l.anchor(c, best), sides, true
}
