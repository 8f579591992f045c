package workspace

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

const (
	executableMode = "100755"
	plainMode      = "100644"
	submoduleMode  = "160000"
)

// stagedChange is how the agent's index differs from the parent commit at one path.
type stagedChange struct {
	oldMode, mode, oldObject, object string
	oversized                        bool
}

// readStaged notes what the agent has staged, and makes sure that `git add -A` will not undo it.
func (s *stager) readStaged(ctx context.Context, parent string) error {
	before := s.staged
	if err := s.listStaged(ctx, parent); err != nil {
		return err
	}
	var chmods, added []string
	for name, change := range s.staged {
		was := change.oldMode
		if earlier, found := before[name]; found {
			was = earlier.mode
		}
		switch {
		case change.mode == executableMode && was != executableMode:
			chmods = append(chmods, "+x", name)
		case change.mode == plainMode && was == executableMode:
			chmods = append(chmods, "-x", name)
		case change.mode == submoduleMode && change.oldMode != submoduleMode:
			added = append(added, name)
		}
	}
	if err := s.findEmbedded(ctx, added); err != nil || len(chmods) == 0 {
		return err
	}
	// git update-index --chmod changes only the index, so the file has to follow.
	const script = `while read -rd '' change && IFS= read -rd '' file; do
			test -f "$file" && test ! -h "$file" || continue
			if test -x "$file"; then has=+x; else has=-x; fi
			test "$has" = "$change" || chmod "a$change" "./$file"
		done; :`
	_, err := s.sh.pipe(ctx, listOf(chmods), script)
	return err
}

func (s *stager) listStaged(ctx context.Context, parent string) error {
	listing, err := s.sh.run(ctx, nil, "git", "diff-index", "--cached", "-z", "--ignore-submodules=none", parent)
	if err != nil {
		return err
	}
	s.staged = map[string]stagedChange{}
	var paths, objects []string
	for entry := range slices.Chunk(names(listing), 2) {
		fields := strings.Fields(strings.TrimPrefix(entry[0], ":"))
		if len(entry) == 2 && len(fields) == 5 {
			s.staged[entry[1]] = stagedChange{
				oldMode: fields[0], mode: fields[1], oldObject: fields[2], object: fields[3],
			}
			paths = append(paths, entry[1])
			objects = append(objects, fields[3]+"\n")
		}
	}
	if len(paths) == 0 {
		return nil
	}
	sizes, err := s.sh.run(ctx, []byte(strings.Join(objects, "")), "git", "cat-file", "--batch-check=%(objectsize)")
	for i, text := range strings.Split(string(sizes), "\n") {
		if size, _ := strconv.ParseInt(text, 10, 64); size > MaxSnapshotBytes && i < len(paths) {
			change := s.staged[paths[i]]
			change.oversized = true
			s.staged[paths[i]] = change
		}
	}
	return err
}

// findEmbedded notes which of the newly linked repositories .gitmodules does not declare. Nobody could clone those.
func (s *stager) findEmbedded(ctx context.Context, linked []string) error {
	s.embedded = nil
	if len(linked) == 0 {
		return nil
	}
	listing, err := s.sh.script(ctx, `git config -z -f .gitmodules --get-regexp '^submodule\..*\.path$'; :`)
	var declared []string
	for _, entry := range names(listing) {
		_, dir, _ := strings.Cut(entry, "\n")
		declared = append(declared, dir)
	}
	s.embedded = without(linked, declared)
	s.addedSubmodules = slices.Concat(s.addedSubmodules, without(linked, slices.Concat(s.embedded, s.addedSubmodules)))
	return err
}

// unstageOversized takes the files that are too large to push out of the copy of the index. It takes the output
// of listChanges, and returns it as it is afterwards.
func (s *stager) unstageOversized(ctx context.Context, changes map[string]int64) (map[string]int64, error) {
	var entries []string
	for name, change := range s.staged {
		if change.oversized {
			entries = append(entries, change.oldMode+" "+change.oldObject+"\t"+name)
		}
	}
	if len(entries) == 0 {
		return changes, nil
	}
	if _, err := s.sh.onIndexCopy().run(ctx, listOf(entries), "git", "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	return s.listChanges(ctx)
}
