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

const ledgerSuffix = ".turns"

// Step is what a turn changed, or if its Number is 0, the rewind or undo that is event Seq of the session's log.
type Step struct {
	rewind.Turn
	Seq int64 `json:"seq,omitempty"`
	// ByFileTools means that only `create` and `edit` wrote, so that no change can be a person's.
	ByFileTools bool `json:"by_file_tools,omitempty"`
}

// Append adds to a session's ledger.
func (s *Store) Append(session string, step Step) error {
	step.Changes = slices.Clone(step.Changes)
	for i := range step.Changes { // JSON cannot hold a name that is not UTF-8.
		step.Changes[i].Path = strconv.Quote(step.Changes[i].Path)
	}
	line, _ := json.Marshal(step) // Strings and numbers always encode.
	file, err := os.OpenFile(s.path(session+ledgerSuffix), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte("\n"), line...)) // The break comes first, in case a crash left half a line.
	return errors.Join(err, file.Close())
}

// Steps returns a session's ledger, with one step for each turn, rewind and undo.
func (s *Store) Steps(session string) (steps []Step, _ error) {
	content, err := os.ReadFile(s.path(session + ledgerSuffix))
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
		if last := len(steps) - 1; last >= 0 && steps[last].Number == step.Number && steps[last].Seq == step.Seq {
			steps[last].Changes = append(steps[last].Changes, step.Changes...)
			steps[last].ByFileTools = step.ByFileTools &&
				(steps[last].ByFileTools || len(steps[last].Changes) == len(step.Changes))
		} else {
			steps = append(steps, step)
		}
	}
	return steps, nil
}

// Since returns the steps that a rewind to before a turn takes back, or nil if none was recorded. rewoundTo has
// the turn of each rewind and undo, by Seq. One that reaches further back is left out: it moved other turns' work.
func Since(steps []Step, turn int, rewoundTo map[int64]int) []Step {
	first := slices.IndexFunc(steps, func(s Step) bool { return s.Number >= turn })
	if first < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(steps[first:]),
		func(s Step) bool { return s.Number == 0 && rewoundTo[s.Seq] < turn })
}

// Plan says how to take back steps, given the files as they are now.
func (s *Store) Plan(steps []Step) ([]rewind.Change, []rewind.Skip) {
	turns := make([]rewind.Turn, len(steps))
	for i, step := range steps {
		turns[i] = step.Turn
	}
	return rewind.Plan(turns, disk(s.work))
}
