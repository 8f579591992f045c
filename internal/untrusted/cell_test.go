package untrusted_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/untrusted"
)

func TestACellStaysText(t *testing.T) {
	for given, want := range map[string]string{
		"":         "",
		"Fix a-b":  "Fix a-b",
		"=1+1":     "'=1+1",
		" +A1":     "' +A1",
		"-2+3":     "'-2+3",
		"@SUM(A1)": "'@SUM(A1)",
		"＝A1":      "'＝A1",
		"\t=A1":    "'\t'=A1", "a;=A1": "a;'=A1", "a\n\"=A1": "a\n\"'=A1",
		"007": "'007", "1/2": "'1/2", "12e34": "'12e34",
	} {
		assert.Equal(t, want, untrusted.Cell(given), given)
	}
}
