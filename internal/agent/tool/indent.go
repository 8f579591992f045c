package tool

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// reindent converts newText to the file's indentation, by comparing the model's oldLines with the lines found. It
// fails if their relative indentation differs, which changes the meaning in languages such as Python.
func reindent(found, oldLines []string, newText string) (string, bool) {
	var pairs []indentPair
	for i, line := range oldLines {
		if strings.TrimSpace(line) != "" {
			pairs = append(pairs, indentPair{model: indentOf(line), file: indentOf(found[i])})
		}
	}
	// The model may have left out the indentation of only the first line.
	beginsAtWord := len(pairs) > 1 && oldLines[0] != "" && indentOf(oldLines[0]) == "" && allAgree(pairs[1:])
	if beginsAtWord {
		pairs = pairs[1:]
	}
	convert, ok := fitIndentation(pairs)
	if !ok {
		return "", false
	}
	lines := strings.Split(newText, "\n")
	for i, line := range lines {
		indent := indentOf(line)
		switch same := slices.Index(oldLines, line); {
		case indent == line:
		case same >= 0: // A line that the edit only repeats stays as the file has it.
			lines[i] = found[same]
		case i == 0 && beginsAtWord:
			lines[i] = indentOf(found[0]) + line
		default:
			lines[i] = convert(indent) + line[len(indent):]
		}
	}
	return strings.Join(lines, "\n"), true
}

// indentPair is one line's indentation as the model wrote it and as the file has it.
type indentPair struct{ model, file string }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func allAgree(pairs []indentPair) bool {
	return !slices.ContainsFunc(pairs, func(p indentPair) bool { return p.model != p.file })
}

// fitIndentation finds the scale and shift, such as four spaces to a tab, that explain every pair.
func fitIndentation(pairs []indentPair) (convert func(indent string) string, ok bool) {
	if allAgree(pairs) {
		return func(indent string) string { return indent }, true
	}
	byDepth := func(a, b indentPair) int { return cmp.Compare(len(a.model), len(b.model)) }
	low := slices.MinFunc(pairs, byDepth)
	high := slices.MaxFunc(pairs, byDepth)
	scale := 1.0
	if len(high.model) > len(low.model) {
		scale = float64(len(high.file)-len(low.file)) / float64(len(high.model)-len(low.model))
	} else if low.model != "" && low.file != "" && low.model[0] != low.file[0] {
		scale = float64(len(low.file)) / float64(len(low.model))
	}
	convert = func(indent string) string {
		width := len(low.file) + int(math.Round(scale*float64(len(indent)-len(low.model))))
		return strings.Repeat(cmp.Or(high.file, indent, " ")[:1], max(0, width))
	}
	return convert, scale > 0 &&
		!slices.ContainsFunc(pairs, func(p indentPair) bool { return convert(p.model) != p.file })
}
