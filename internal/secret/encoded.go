package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strings"
)

// minEncodedLength is the length from which an encoded value is unlikely to turn up in hashes and other random text.
const minEncodedLength = 8

// form is one way in which a secret may be written.
type form struct {
	text []byte
	// value is the secret itself.
	value string
	// wraps means that line breaks may interrupt the text, and spaced that spaces may too.
	wraps, spaced bool
}

// encodedForms returns a value in base64, both standard and URL-safe, and in hexadecimal.
func encodedForms(value string) (forms []form) {
	add := func(text string, spaced bool) {
		isNew := len(forms) == 0 || string(forms[len(forms)-1].text) != text
		if len(text) >= minEncodedLength && isNew {
			forms = append(forms, form{text: []byte(text), value: value, wraps: true, spaced: spaced})
		}
	}
	for _, text := range inBase64(value) {
		add(text, false)
		add(urlSafe.Replace(text), false)
	}
	inHex := hex.EncodeToString([]byte(value))
	add(inHex, true)
	add(strings.ToUpper(inHex), true)
	return forms
}

var urlSafe = strings.NewReplacer("+", "-", "/", "_")

// inBase64 returns a value encoded alone, with and without a line feed, and then as part of a longer text.
func inBase64(value string) []string {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	texts := []string{encode(value + "\n"), encode(value)}
	// Base64 encodes three bytes at a time, so a value has three alignments. The characters at its edges also depend on
	// the bytes around it, and are left out.
	for offset := range 3 {
		first := (offset*8 + 5) / 6
		end := (offset + len(value)) * 8 / 6
		texts = append(texts, encode(strings.Repeat("\x00", offset) + value)[first:end])
	}
	return texts
}

// maxGap limits what is skipped between two characters of an encoded value.
const maxGap = 64

// match compares the form with the start of a text. It returns how many of the form's characters are there, and how
// many bytes of the text they take. If the text ends in a gap, the gap is taken too.
func (f form) match(text []byte, final bool) (matched, length int) {
	for matched < len(f.text) && length < len(text) {
		if f.wraps && matched > 0 {
			end := min(len(text), length+maxGap)
			length += f.gap(text[length:end], f.text[matched], final || end < len(text))
		}
		if length == len(text) || text[length] != f.text[matched] {
			break
		}
		matched++
		length++
	}
	return matched, length
}

// gap returns the length of what interrupts an encoded value at the start of text. That is a line break, also an
// escaped one, and what starts the next line: indentation, a quote, a line number or a diff's sign.
func (f form) gap(text []byte, next byte, final bool) int {
	brokeLine := false
	at := 0
	for at < len(text) {
		b := text[at]
		switch {
		case b == '\n' || b == '\r':
			brokeLine = true
			at++
		case b == '\\':
			at++
			if at < len(text) && (text[at] == 'n' || text[at] == 'r') {
				brokeLine = true
				at++
			}
		case f.spaced && b == ' ', b == '"', brokeLine && b != next && isLinePrefix(b):
			at++
		case brokeLine && !final && len(bytes.TrimLeft(text[at:], digits)) == 0:
			return len(text) // The next write says whether this is a line number.
		case brokeLine && lineNumberLength(text[at:]) > 0:
			at += lineNumberLength(text[at:])
		default:
			return at
		}
	}
	return at
}

const digits = "0123456789"

func isLinePrefix(b byte) bool { return strings.IndexByte(" \t+-#>", b) >= 0 }

// lineNumberLength returns the length of a line number and its separator at the start of text, or 0.
func lineNumberLength(text []byte) int {
	count := len(text) - len(bytes.TrimLeft(text, digits))
	if count > 0 && count < len(text) && strings.IndexByte(".:\t", text[count]) >= 0 {
		return count + 1
	}
	return 0
}
