package tool

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// declaredEncoding matches how XML, and a comment in Python or Ruby, name a file's encoding in its first two lines.
var declaredEncoding = lazyregexp.New(`\A(?:<\?xml[^>]*\sencoding\s*=\s*["']|(?:.*\n)?[ \t]*#.*coding[:=][ \t]*)` +
	`((?i:cp|windows|iso|latin|shift|sjis|euc|gb|big5|koi8|ascii|us-ascii)[\w-]*)`)

// otherEncoding says what shows that a file's text is not UTF-8, or returns "" if nothing does.
func otherEncoding(text string) string {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return fmt.Sprintf("its encoding is not UTF-8 (see line %d), but another such as Windows-1252 or Shift-JIS",
				number)
		}
	}
	// A file that already has UTF-8 in it is UTF-8, whatever it declares.
	if !isASCII(text) {
		return ""
	}
	if strings.Contains(text, "\x1b$B") {
		return "its encoding is ISO-2022-JP"
	}
	if declared := declaredEncoding.FindStringSubmatch(text); declared != nil {
		return "it declares the encoding " + declared[1]
	}
	return ""
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// mayBeInsideCharacter reports whether the byte at offset may be the second of a character. In Shift-JIS, GBK and Big5
// that byte can look like a letter or a backslash.
func mayBeInsideCharacter(text string, offset int) bool {
	return offset > 0 && offset < len(text) && text[offset-1] > unicode.MaxASCII && text[offset] >= '@'
}
