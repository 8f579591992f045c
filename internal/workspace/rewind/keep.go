package rewind

import (
	"cmp"
	"path"
	"slices"
)

// keepSwapsWhole handles a file that replaced a folder, and a folder that replaced a file. If the original cannot be
// restored completely, its replacement is kept too. The result reports whether the plan must be made again.
func keepSwapsWhole(all []*history, restore []Change, skipped []Skip) (changed bool) {
	// These map each file that cannot be restored, and each folder above it, to the reason.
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

// keepOnlyCopies keeps a moved file at its new path if its old path cannot be restored, so that the content is not
// lost. The result reports whether the plan must be made again.
func keepOnlyCopies(all []*history, restore []Change, skipped []Skip) (changed bool) {
	lost := map[string]bool{}
	for _, h := range all {
		if _, isSkipped := findSkip(skipped, h.Path); isSkipped && h.wasDeleted && h.Before.Size > 0 {
			lost[h.Before.ID] = true
		}
	}
	for _, h := range all {
		if restores(restore, h.Path) && h.After.Exists() &&
			slices.ContainsFunc(h.contents, func(id string) bool { return lost[id] }) {
			h.reason = OnlyCopy
			changed = true
		}
	}
	return changed
}
