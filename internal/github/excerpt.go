package github

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// LogExcerptSize is the most bytes that Handoff keeps of a check's log.
const LogExcerptSize = 12_000

// longestLine is how many bytes of one line of a log are kept.
const longestLine = 2_000

var (
	logTimestamp  = lazyregexp.New(`^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?`)
	terminalCodes = lazyregexp.New(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\))|[\x00-\x08\x0b-\x1f]`)
)

// failureExcerpt returns the lines of an Actions log that lead up to its last error, using constant memory. An error
// during the job's clean-up counts only if the job's own steps had no error.
func failureExcerpt(log io.Reader) (string, error) {
	var (
		tail                   []byte
		atError, beforeCleanup string
		cleaning               bool
	)
	excerpt := func() string { return strings.TrimSpace(lastLines(string(tail), LogExcerptSize)) }
	lines := bufio.NewReaderSize(log, longestLine)
	for {
		line, err := readLogLine(lines)
		if errors.Is(err, io.EOF) {
			return cmp.Or(atError, beforeCleanup, excerpt()), nil
		}
		if err != nil {
			return "", err
		}
		if !cleaning && (line == "Post job cleanup." || line == "Cleaning up orphan processes") {
			if atError != "" {
				return atError, nil
			}
			cleaning = true
			beforeCleanup = excerpt()
		}
		if line == "##[endgroup]" {
			continue
		}
		if len(tail) > 4*LogExcerptSize {
			tail = append(tail[:0], tail[len(tail)-2*LogExcerptSize:]...)
		}
		tail = append(tail, strings.TrimPrefix(line, "##[group]")...)
		tail = append(tail, '\n')
		if strings.HasPrefix(line, "##[error]") {
			atError = excerpt()
		}
	}
}

// readLogLine returns the next line as plain text, cut short if it overflows the reader's buffer.
func readLogLine(lines *bufio.Reader) (string, error) {
	raw, more, err := lines.ReadLine()
	line := logTimestamp.ReplaceAllString(string(raw), "")
	line = strings.ToValidUTF8(terminalCodes.ReplaceAllString(line, ""), "")
	if more {
		line += "…"
	}
	for more && err == nil {
		_, more, err = lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return line, nil
		}
	}
	return line, err
}

// lastLines returns the end of text within limit bytes, from the start of a line if there is one.
func lastLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-limit:]
	if _, whole, found := strings.Cut(text, "\n"); found {
		return whole
	}
	return strings.ToValidUTF8(text, "")
}
