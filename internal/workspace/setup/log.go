package setup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/secret"
)

const (
	// keptAtEachEnd is how much of a step's output is kept from its start, and from its end.
	keptAtEachEnd           = 8000
	maxMasks, maxMaskedSize = 500, 128 << 10
)

// masks hides the values that Handoff supplied, and those that steps named.
type masks struct {
	supplied, added []string
	size            int
	own, callers    func(string) string
}

func newMasks(cfg Config) *masks {
	supplied := append(slices.Collect(maps.Values(cfg.Secrets)), cfg.Token)
	return &masks{supplied: supplied, own: secret.Masker(supplied...), callers: cfg.Mask}
}

func (m *masks) add(value string) error {
	value = strings.TrimSpace(value)
	if value == "" || slices.Contains(m.added, value) {
		return nil
	}
	m.size += len(value)
	if len(m.added) == maxMasks || m.size > maxMaskedSize {
		return errors.New("the steps asked to mask more than 500 values or 128 KiB")
	}
	m.added = append(m.added, value)
	m.own = secret.Masker(slices.Concat(m.supplied, m.added)...)
	return nil
}

func (m *masks) apply(text string) string {
	text = m.own(text)
	if m.callers != nil {
		return m.callers(text)
	}
	return text
}

// stepLog keeps the start and the end of a step's output. It masks before it cuts, so that a cut cannot leave part of
// a secret unmasked.
type stepLog struct {
	masks      *masks
	start, end []byte
	total      int
}

func newLog(m *masks) *stepLog { return &stepLog{masks: m} }

func (l *stepLog) print(line string) {
	wasCut := len(line) >= maxFileSize
	// Remove NULs before masking, because that can reveal a secret, as in UTF-16 text.
	line = strings.ReplaceAll(line, "\x00", "")
	if wasCut {
		// The line was cut before it was masked, so its end may be half a secret. Keep only its start.
		line = l.masks.apply(line)
		line = line[:min(len(line), keptAtEachEnd)]
	}
	line = l.masks.apply(line) + "\n"
	l.total += len(line)
	toStart := min(len(line), keptAtEachEnd-len(l.start))
	l.start = append(l.start, line[:toStart]...)
	l.end = append(l.end, line[toStart:]...)
	l.end = l.end[max(0, len(l.end)-keptAtEachEnd):]
}

// conclude logs err, if there is one, and returns the outcome.
func (l *stepLog) conclude(err error) string {
	if err == nil {
		return Success
	}
	l.print("Error: " + err.Error())
	return Failure
}

func (l *stepLog) String() string {
	gap := ""
	if cut := l.total - len(l.start) - len(l.end); cut > 0 {
		gap = fmt.Sprintf("\n[%d bytes cut]\n", cut)
	}
	// Mask again, because a step may have called ::add-mask:: on a value after printing it.
	return strings.ToValidUTF8(l.masks.apply(string(l.start)+gap+string(l.end)), "?")
}
