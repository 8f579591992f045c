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

// context hashes the lines around a citation, from an index in the direction of step.
func (l lines) context(from, step int) uint64 { return l.nearest(contextLines, from, step) }

// nearest hashes up to count lines with text, from an index in the direction of step.
func (l lines) nearest(count, from, step int) uint64 {
	var nearest lines
	for i := from; i >= 0 && i < len(l) && len(nearest) < count; i += step {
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
	if !l.isOriginal(c, best) {
		return c, 0, false
	}
	return l.anchor(c, best), sides, true
}

// hasContext is true also for a context that the file's edge cut short, once lines have been added beyond it.
func (l lines) hasContext(context uint64, from, step int) bool {
	return l.context(from, step) == context || l.nearest(1, from, step) == context
}

// isOriginal tells the cited lines from others that only read the same. Lines have moved only if some of their context
// moved with them, and the rest of it did not stay behind around other lines.
func (l lines) isOriginal(c Citation, start int) bool {
	keptBefore := l.hasContext(c.Before, start-1, -1)
	keptAfter := l.hasContext(c.After, start+c.Count, 1)
	hasMoved := start+1 != c.Line
	switch {
	case keptBefore && keptAfter:
		return true
	case hasMoved && !keptBefore && l.sidesKept(c, start) == 0: // A file's last line is often a mere closing brace.
		return false
	}
	// neighbour is the next line on the side that was kept. Such a line, a closing brace for one, proves nothing if the
	// old place has it too.
	neighbour := func(at int) uint64 {
		if keptBefore {
			return l.nearest(1, at-1, -1)
		}
		return l.nearest(1, at+c.Count, 1)
	}
	own := neighbour(start)
	hasNoProof := !keptBefore && !keptAfter || hasMoved && own == blank
	for other := 0; other+c.Count <= len(l); other++ {
		if l[other] == blank || max(other-start, start-other) <= c.Count {
			continue
		}
		stayedBehind := !keptBefore && c.Before != blank && l.hasContext(c.Before, other-1, -1) ||
			!keptAfter && c.After != blank && l.hasContext(c.After, other+c.Count, 1)
		if stayedBehind && (hasNoProof || neighbour(other) == own) {
			return false
		}
	}
	return true
}
