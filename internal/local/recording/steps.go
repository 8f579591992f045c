package recording

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

const stepLogSuffix = ".turns"

// Step is one set of file changes. It belongs to a turn, or, if Number is 0, to the rewind or undo whose
// event has sequence number Seq.
type Step struct {
	rewind.Turn
	Seq int64 `json:"seq,omitempty"`
	// ByFileTools means that only the file tools wrote, so none of the changes can be a person's.
	ByFileTools bool `json:"by_file_tools,omitempty"`
}

// Append adds a step to a session's step log.
func (s *Store) Append(session string, step Step) error {
	step.Changes = slices.Clone(step.Changes)
	for i := range step.Changes { // Quote the paths, because JSON cannot hold a name that is not UTF-8.
		step.Changes[i].Path = strconv.Quote(step.Changes[i].Path)
	}
	line, _ := json.Marshal(step) // Strings and numbers always encode.
	file, err := os.OpenFile(s.path(session+stepLogSuffix), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte("\n"), line...)) // The newline comes first, in case a crash left half a line.
	return errors.Join(err, file.Close())
}

// Steps reads a session's step log, merged into one step for each turn, rewind and undo.
func (s *Store) Steps(session string) (steps []Step, _ error) {
	content, err := os.ReadFile(s.path(session + stepLogSuffix))
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	for line := range strings.Lines(string(content)) {
		var step Step
		if json.Unmarshal([]byte(line), &step) != nil {
			continue
		}
		for i := range step.Changes {
			step.Changes[i].Path, err = strconv.Unquote(step.Changes[i].Path)
			if err != nil {
				return nil, err
			}
		}
		if len(steps) == 0 || steps[len(steps)-1].Number != step.Number || steps[len(steps)-1].Seq != step.Seq {
			steps = append(steps, step)
			continue
		}
		last := &steps[len(steps)-1]
		last.ByFileTools = step.ByFileTools && (last.ByFileTools || len(last.Changes) == 0)
		last.Changes = append(last.Changes, step.Changes...)
	}
	return steps, nil
}

// Since returns the steps that a rewind to before turn must reverse, or nil if none were recorded. rewoundTo maps the
// Seq of each rewind and undo to its target turn. A rewind or undo with an earlier target is left out, because it
// changed the work of earlier turns.
func Since(steps []Step, turn int, rewoundTo map[int64]int) []Step {
	first := slices.IndexFunc(steps, func(s Step) bool { return s.Number >= turn })
	if first < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(steps[first:]),
		func(s Step) bool { return s.Number == 0 && rewoundTo[s.Seq] < turn })
}

// Plan returns the changes that reverse the steps, given the files as they are now, and the files that must be skipped.
func (s *Store) Plan(steps []Step) ([]rewind.Change, []rewind.Skip) {
	turns := make([]rewind.Turn, len(steps))
	for i, step := range steps {
		turns[i] = step.Turn
	}
	return rewind.Plan(turns, disk(s.work))
}
