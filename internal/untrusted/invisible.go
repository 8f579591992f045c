package untrusted

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	nonJoiner = '\u200c'
	joiner    = '\u200d'
	keycap    = '\u20e3'
	blackFlag = '🏴'
)

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Visible removes the characters that make no difference to a reader, and converts all line endings to line feeds. An
// invisible character stays where it shapes its neighbours, as in Persian, Hindi and many emoji.
func Visible(text string) string {
	text = strings.ToValidUTF8(lineEndings.Replace(text), "\uFFFD")
	var kept strings.Builder
	for {
		start := strings.IndexFunc(text, IsInvisible)
		if start < 0 {
			return kept.String() + text
		}
		rest := strings.TrimLeftFunc(text[start:], IsInvisible)
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(rest)
		kept.WriteString(text[:start])
		kept.WriteString(shaping(before, text[start:len(text)-len(rest)], after))
		text = rest
	}
}

// IsInvisible reports whether a character has no glyph of its own. Line feeds and tabs count as visible.
func IsInvisible(r rune) bool {
	if ' ' <= r && r <= '~' { // The tables below are too slow for a log of megabytes.
		return false
	}
	return r != '\n' && r != '\t' && !unicode.Is(unicode.Prepended_Concatenation_Mark, r) &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// flagTags turn a black flag into those of England, Scotland and Wales. Other tags could spell a hidden message.
var flagTags = []string{
	"\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
	"\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
	"\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F",
}

// shaping returns the start of a run of invisible characters, as far as it changes how the characters around the run
// look. That is at most one selector and one joiner, so a long run cannot carry a message.
func shaping(before rune, run string, after rune) string {
	for _, tags := range flagTags {
		if before == blackFlag && strings.HasPrefix(run, tags) {
			return tags
		}
	}
	length := 0
	if r, size := utf8.DecodeRuneInString(run); selects(before, r, after) {
		length += size
	}
	if r, size := utf8.DecodeRuneInString(run[length:]); joins(before, r, after) {
		length += size
	}
	return run[:length]
}

// selects reports whether r is a variation selector that chooses a form of the character before it.
func selects(before, r, after rune) bool {
	switch {
	case r == '\ufe0e', r == '\ufe0f':
		return isPictograph(before) || after == keycap
	case r >= '\ufe00' && r <= '\ufe02', r >= '\U000E0100' && r <= '\U000E011F':
		return unicode.Is(unicode.Han, before)
	}
	return unicode.Is(unicode.Mongolian, r) && unicode.Is(unicode.Mongolian, before)
}

// joins reports whether r joins, separates or orders the characters around it.
func joins(before, r, after rune) bool {
	switch r {
	case joiner:
		return isShaped(before) || isShaped(after) || isPictograph(before) && isPictograph(after)
	case nonJoiner:
		return isShaped(before) || isShaped(after)
	case '\u200e', '\u200f', '\u061c': // The marks of direction, which unlike the overrides reverse no letters.
		return isRightToLeft(before) || isRightToLeft(after)
	}
	return false
}

// isPictograph reports whether r can be part of an emoji. The range covers emoji that are newer than Go's tables.
func isPictograph(r rune) bool {
	return r > unicode.MaxASCII && r != utf8.RuneError && unicode.IsSymbol(r) ||
		r >= 0x1F000 && r <= 0x1FAFF || strings.ContainsRune("‼⁉ℹ〰〽", r)
}

func isRightToLeft(r rune) bool {
	return unicode.In(r, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko, unicode.Adlam)
}

// isShaped reports whether r is in a script whose letters change their form with their neighbours.
func isShaped(r rune) bool {
	return isRightToLeft(r) || unicode.In(r,
		unicode.Devanagari, unicode.Bengali, unicode.Gurmukhi, unicode.Gujarati, unicode.Oriya, unicode.Tamil,
		unicode.Telugu, unicode.Kannada, unicode.Malayalam, unicode.Sinhala, unicode.Tibetan, unicode.Myanmar,
		unicode.Khmer, unicode.Mongolian, unicode.Tifinagh)
}
