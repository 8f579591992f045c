package rewind

import (
	"cmp"
	"path"
	"slices"
)

// keepSwapsWhole leaves a file that replaced a folder, or a folder's files that replaced a file, if what
// was there cannot all come back. It reports whether that changes the plan.
func keepSwapsWhole(all []*history, restore []Change, skipped []Skip) (changed bool) {
	// Why each cannot come back.
	files := map[string]string{}
	folders := map[string]string{}
	for _, h := range all {
		if i, isSkipped := findSkip(skipped, h.Path); isSkipped && h.Before.Exists() {
			files[h.Path] = skipped[i].Reason
			for _, dir := range above(h.Path) {
				folders[dir] = skipped[i].Reason
			}
		}
	}
	for _, h := range all {
		reason := folders[h.Path]
		for _, dir := range above(h.Path) {
			reason = cmp.Or(reason, files[dir])
		}
		if reason != "" && !h.Before.Exists() && restores(restore, h.Path) {
			h.reason = reason
			changed = true
		}
	}
	return changed
}

func findSkip(skipped []Skip, file string) (int, bool) {
	return slices.BinarySearchFunc(skipped, file, func(s Skip, file string) int { return cmp.Compare(s.Path, file) })
}

func restores(restore []Change, file string) bool {
	_, found := slices.BinarySearchFunc(restore, file,
		func(c Change, file string) int { return cmp.Compare(c.Path, file) })
	return found
}

// above returns the folders that hold a file, nearest first.
func above(file string) (dirs []string) {
	for dir := path.Dir(file); dir != "." && dir != "/"; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// keepOnlyCopies leaves a moved file where it is if its old place is skipped, and reports whether that changes the plan.
func keepOnlyCopies(all []*history, restore []Change, skipped []Skip) (changed bool) {
	lost := map[string]bool{}
	for _, h := range all {
		if _, isSkipped := findSkip(skipped, h.Path); isSkipped && h.wasDeleted && h.Before.Size > 0 {
			lost[h.Before.ID] = true
		}
	}
	for _, h := range all {
		if restores(restore, h.Path) && h.After.Exists() &&
			slices.ContainsFunc(h.held, func(id string) bool { return lost[id] }) {
			h.reason = OnlyCopy
			changed = true
		}
	}
	return changed
}
