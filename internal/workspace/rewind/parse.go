package rewind

import (
	"fmt"
	"strconv"
	"strings"
)

// Parse reads the output of `git diff-tree -r --raw -z --no-renames A B`. batchCheck must run
// `git cat-file --batch-check` on the given input, for the sizes. It is called at most once.
func Parse(raw string, batchCheck func(input string) (string, error)) ([]Change, error) {
	if raw == "" {
		return nil, nil
	}
	var changes []Change
	for rest := raw; rest != ""; {
		var header, path string
		header, rest, _ = strings.Cut(rest, "\x00")
		path, rest, _ = strings.Cut(rest, "\x00")
		fields := strings.Fields(strings.TrimPrefix(header, ":"))
		if len(fields) != 5 || path == "" {
			return nil, fmt.Errorf("reading git's list of changes: unexpected %.100q", header)
		}
		changes = append(changes,
			Change{Path: path, Before: entryOf(fields[0], fields[2]), After: entryOf(fields[1], fields[3])})
	}
	return changes, measure(changes, batchCheck)
}

func entryOf(mode, id string) Entry {
	if mode == "000000" {
		return Entry{}
	}
	return Entry{Mode: mode, ID: id}
}

// measure fills in the size of each file in changes.
func measure(changes []Change, batchCheck func(string) (string, error)) error {
	var blobs []*Entry
	var input strings.Builder
	for i := range changes {
		for _, entry := range []*Entry{&changes[i].Before, &changes[i].After} {
			if entry.Exists() && entry.Mode != ModeSubmodule {
				blobs = append(blobs, entry)
				input.WriteString(entry.ID + "\n")
			}
		}
	}
	output, err := batchCheck(input.String())
	if err != nil {
		return err
	}
	for _, blob := range blobs {
		var line string
		line, output, _ = strings.Cut(output, "\n")
		blob.Size, err = strconv.ParseInt(strings.TrimPrefix(line, blob.ID+" blob "), 10, 64)
		if err != nil {
			return fmt.Errorf("reading the size of %s: git says %.100q", blob.ID, line)
		}
	}
	return nil
}
