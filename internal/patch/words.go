package patch

import (
	"strings"
	"unicode"
)

// maxComparisons bounds the work for one pair of lines. Past it, all between their shared start and end is changed.
const maxComparisons = 40_000

// Part is a part of a line, from the byte at Start up to the one at End.
type Part struct{ Start, End int }

// ChangedWords returns the parts of each of two lines that the other lacks. It returns none for lines that share so
// little that nearly all would be marked.
func ChangedWords(before, after string) (deleted, added []Part) {
	oldWords := wordsOf(before)
	newWords := wordsOf(after)
	oldKept, newKept := sharedWords(oldWords, newWords)
	shared := 0
	for i, word := range oldWords {
		if oldKept[i] {
			shared += len(strings.TrimSpace(word))
		}
	}
	if 3*shared < min(len(strings.TrimSpace(before)), len(strings.TrimSpace(after))) {
		return nil, nil
	}
	return changedParts(oldWords, oldKept), changedParts(newWords, newKept)
}

// wordsOf splits a line into words, runs of blanks, and single other characters.
func wordsOf(line string) (words []string) {
	start := 0
	var previous rune
	for i, r := range line {
		if i > 0 && !continues(previous, r) {
			words = append(words, line[start:i])
			start = i
		}
		previous = r
	}
	return append(words, line[start:])
}

func continues(previous, next rune) bool {
	isBlank := func(r rune) bool { return r == ' ' || r == '\t' }
	return inWord(previous) && inWord(next) || isBlank(previous) && isBlank(next) || unicode.IsMark(next)
}

// inWord is false for the scripts that have no spaces, so that each of their characters is compared by itself.
func inWord(r rune) bool {
	if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
		return false
	}
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// sharedWords says which words of each line are in their longest common subsequence.
func sharedWords(a, b []string) (inA, inB []bool) {
	inA = make([]bool, len(a))
	inB = make([]bool, len(b))
	keep := func(i, j int) {
		inA[i] = true
		inB[j] = true
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a = a[:len(a)-1]
		b = b[:len(b)-1]
		keep(len(a), len(b))
	}
	start := 0
	for ; start < min(len(a), len(b)) && a[start] == b[start]; start++ {
		keep(start, start)
	}
	a = a[start:]
	b = b[start:]
	if len(a)*len(b) > maxComparisons {
		return inA, inB
	}
	longest := subsequenceLengths(a, b)
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] == b[j]:
			keep(start+i, start+j)
			i++
			j++
		case longest[i+1][j] >= longest[i][j+1]:
			i++
		default:
			j++
		}
	}
	return inA, inB
}

// subsequenceLengths returns, for each i and j, how many words a[i:] and b[j:] have in common and in order.
func subsequenceLengths(a, b []string) [][]uint16 {
	longest := make([][]uint16, len(a)+1)
	longest[len(a)] = make([]uint16, len(b)+1)
	for i := len(a) - 1; i >= 0; i-- {
		longest[i] = make([]uint16, len(b)+1)
		for j := len(b) - 1; j >= 0; j-- {
			if a[i] == b[j] {
				longest[i][j] = longest[i+1][j+1] + 1
			} else {
				longest[i][j] = max(longest[i+1][j], longest[i][j+1])
			}
		}
	}
	return longest
}

// changedParts joins the words that are not kept. A space between two of them is joined too, as it reads better.
func changedParts(words []string, kept []bool) (parts []Part) {
	start := 0
	for i, word := range words {
		end := start + len(word)
		switch {
		case kept[i] || word == "":
		case i > 0 && !kept[i-1], i > 1 && words[i-1] == " " && !kept[i-2]:
			parts[len(parts)-1].End = end
		default:
			parts = append(parts, Part{start, end})
		}
		start = end
	}
	return parts
}
