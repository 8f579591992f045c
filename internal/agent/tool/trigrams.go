package tool

import (
	"bytes"
	"math/bits"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// trigrams is a Bloom filter of a file's three-byte sequences, ignoring case. A clear bit proves that the file lacks
// the sequence. The length is a power of two.
type trigrams []uint64

const maxTrigramWords = 512

var (
	anyText, noText = trigrams{^uint64(0)}, trigrams{0}
	// In a case-insensitive search these match k and s, so a file that has them is always searched.
	kelvinSign, longS = []byte("\u212a"), []byte("\u017f")
)

func roll(window uint32, next byte) uint32 { return window<<8 | uint32(next) }
func bitOf(window uint32) uint32           { return (window&0xffffff | 0x202020) * 0x9e3779b1 >> 17 }

func trigramsOf(text []byte) trigrams {
	if bytes.Contains(text, kelvinSign) || bytes.Contains(text, longS) {
		return anyText
	}
	t := make(trigrams, min(maxTrigramWords, 1<<bits.Len(uint(len(text)/128))))
	var window uint32
	for _, next := range text {
		window = roll(window, next)
		bit := bitOf(window)
		t[int(bit/64)&(len(t)-1)] |= 1 << (bit % 64)
	}
	return t
}

func (t trigrams) lacks(bit uint32) bool { return t[int(bit/64)&(len(t)-1)]&(1<<(bit%64)) == 0 }

// requirement tests a file's trigrams, and returns false only if the pattern cannot match the file. A nil requirement
// means that any file may match.
type requirement func(trigrams) bool

var (
	// plainSyntax matches the escapes and repeat counts that mean the same in Go and in ripgrep.
	plainSyntax = lazyregexp.New(`\\[^<>]|\{(0|[1-9]\d*)(,([1-9]\d*)?)?\}`)
	// foreignSyntax is applied after plainSyntax is removed. It matches syntax that Go may read as literal text though
	// ripgrep does not: \<, \b{start} and nested classes.
	foreignSyntax = lazyregexp.New(`[\\{]|\[\^?\]|\[[^\]]*\[`)
)

func requirementOf(pattern string) requirement {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || foreignSyntax.MatchString(plainSyntax.ReplaceAllString(pattern, "_")) {
		return nil
	}
	return required(parsed)
}

func required(re *syntax.Regexp) requirement {
	var parts []requirement
	for _, sub := range re.Sub {
		if part := required(sub); part != nil {
			parts = append(parts, part)
		}
	}
	switch {
	case re.Op == syntax.OpLiteral:
		return requiredText(string(re.Rune))
	case len(parts) == 0:
		return nil
	case re.Op == syntax.OpAlternate && len(parts) == len(re.Sub):
		return func(t trigrams) bool {
			return slices.ContainsFunc(parts, func(met requirement) bool { return met(t) })
		}
	case re.Op == syntax.OpConcat,
		re.Op == syntax.OpCapture,
		re.Op == syntax.OpPlus,
		re.Op == syntax.OpRepeat && re.Min > 0:
		return func(t trigrams) bool {
			return !slices.ContainsFunc(parts, func(met requirement) bool { return !met(t) })
		}
	}
	return nil
}

// requiredText uses only printable ASCII, because the upper and lower case of other letters have unrelated bytes.
func requiredText(text string) requirement {
	var needed []uint32
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		var window uint32
		for i := range len(run) {
			window = roll(window, run[i])
			if i >= 2 {
				needed = append(needed, bitOf(window))
			}
		}
	}
	if len(needed) == 0 {
		return nil
	}
	return func(t trigrams) bool { return !slices.ContainsFunc(needed, t.lacks) }
}
