package setup

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzWorkflowCommands(f *testing.F) {
	f.Add("::set-output name=a::b%0Ac\r\n::add-mask::hidden\n  ::error file=a::hidden\n"+
		"::stop-commands::x\n::save-state name=b::c\n::x::\né",
		uint8(2))
	f.Add("$\x00", uint8(0))
	f.Fuzz(func(t *testing.T, output string, size uint8) {
		read := func(output string, size int) (string, stepResults) {
			log := newLog(newMasks(Config{Token: "the-token"}))
			reader := &commandReader{log: log, stepResults: stepResults{map[string]string{}, map[string]string{}}}
			for part := range slices.Chunk([]byte(output), size) {
				if _, err := reader.Write(part); err != nil {
					t.Skip("past a limit")
				}
			}
			reader.endLine()
			return log.String(), reader.stepResults
		}
		output = strings.ReplaceAll(output, "$", "the-") + "token"
		whole, answered := read(output, len(output))
		split, answeredSplit := read(output, int(size)+1)
		require.Equal(t, whole, split)
		require.Equal(t, answered, answeredSplit)
		require.NotContains(t, whole, "the-token")
		require.True(t, utf8.ValidString(whole) && !strings.Contains(whole, "\x00"), "a log can be stored")

		if !strings.Contains(output, "resume") {
			_, stopped := read("::stop-commands::resume\n"+output, int(size)+1)
			require.Equal(t, stepResults{map[string]string{}, map[string]string{}}, stopped,
				"nothing is obeyed while commands are stopped")
		}
	})
}

func FuzzAssignments(f *testing.F) {
	f.Add("A=b<<c\r\n\nD<<E=\nf=g\nE=\n")
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := parseAssignments(text)
		for name := range values {
			require.Regexp(t, "^[^=\n]+$", name, "it could name a variable")
		}
		if !strings.Contains(text, "END") && !strings.Contains(text, "\r") {
			values, err := parseAssignments("A<<END\n" + text + "\nEND\nB=c")
			require.NoError(t, err)
			require.Equal(t, map[string]string{"A": text, "B": "c"}, values, "a block sets nothing else")
		}
	})
}
