package rewind

import (
	"cmp"
	"slices"
)

// history sums up all the turns' changes to one path. Before is from the first change, and After from the last.
type history struct {
	Change
	// reason says why the path cannot be restored. It is empty if the path can be.
	reason string
	// contents holds the ID of each version that was written to the path.
	contents   []string
	wasDeleted bool
}

// Plan returns the changes that undo the turns, and the paths that it skips, both sorted by path. Each change starts
// from the current file. Apply the deletions first, since a folder may become a file.
//
// Pass every turn from the first one to undo, oldest first. Include turns that are already rewound, and each earlier
// rewind or undo of them, in the order in which they happened. Plan assumes that a person made any other difference.
// To undo a rewind, pass only that rewind's changes.
func Plan(turns []Turn, current Files) (restore []Change, skipped []Skip) {
	all := histories(turns)
	for {
		restore, skipped = plan(all, current)
		keptSwaps := keepSwapsWhole(all, restore, skipped)
		keptCopies := keepOnlyCopies(all, restore, skipped)
		if !keptSwaps && !keptCopies {
			return restore, skipped
		}
	}
}

func plan(all []*history, current Files) (restore []Change, skipped []Skip) {
	var wanted []Change
	p := planner{current: current, planned: Tree{}, reasons: map[string]string{}, folders: map[string]bool{}}
	for _, h := range all {
		now := current.At(h.Path)
		if !now.Same(h.After) {
			h.reason = UserModified
		}
		change := Change{Path: h.Path, Before: now, After: h.Before}
		switch {
		case now.Same(h.Before):
		case h.reason != "":
			p.reasons[h.Path] = h.reason
		case h.Before.Exists():
			wanted = append(wanted, change)
		default:
			p.planned[h.Path] = Entry{}
			restore = append(restore, change)
		}
	}
	// Newest first: if two old files conflict, as a file and a folder of one name do, the newer is a person's.
	for _, change := range slices.Backward(wanted) {
		if reason := p.obstacle(change); reason != "" {
			p.reasons[change.Path] = reason
		} else {
			p.add(change)
			restore = append(restore, change)
		}
	}
	for path, reason := range p.reasons {
		skipped = append(skipped, Skip{path, reason})
	}
	slices.SortFunc(restore, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortFunc(skipped, func(a, b Skip) int { return cmp.Compare(a.Path, b.Path) })
	return restore, skipped
}

// histories returns the history of each path, ordered by its first change.
func histories(turns []Turn) (all []*history) {
	byPath := map[string]*history{}
	for _, turn := range turns {
		tooMany := turn.tooMany()
		// If a turn deleted a large file, its new files may be that file compressed or split, so they are kept.
		losesLargeFile := slices.ContainsFunc(turn.Changes,
			func(c Change) bool { return c.tooLarge() && !c.After.Exists() })
		for _, change := range turn.Changes {
			h := byPath[change.Path]
			if h == nil {
				h = &history{Change: Change{Path: change.Path, Before: change.Before, After: change.Before}}
				byPath[change.Path] = h
				all = append(all, h)
			}
			switch {
			case !h.After.Same(change.Before):
				h.reason = UserModified
			case tooMany:
				h.reason = cmp.Or(h.reason, TooManyFiles)
			case change.tooLarge():
				h.reason = cmp.Or(h.reason, TooLarge)
			case change.MovedIn, losesLargeFile && !change.Before.Exists():
				h.reason = cmp.Or(h.reason, OnlyCopy)
			}
			h.After = change.After
			h.contents = append(h.contents, change.After.ID)
			h.wasDeleted = h.wasDeleted || !change.After.Exists()
		}
	}
	return all
}

// planner tracks what the files will be after the changes that are planned so far.
type planner struct {
	current Files
	planned Tree
	// folders holds the folders above the planned files. reasons says why each skipped path is skipped.
	folders map[string]bool
	reasons map[string]string
}

func (p planner) exists(file string) bool {
	if entry, ok := p.planned[file]; ok {
		return entry.Exists()
	}
	return p.current.At(file).Exists()
}

func (p planner) add(change Change) {
	p.planned[change.Path] = change.After
	for _, dir := range above(change.Path) {
		p.folders[dir] = true
	}
}

// obstacle returns why a file cannot be restored, or "". It cannot if one of its parent folders is now a file that
// stays, or if its own path is now a folder with a file that stays.
func (p planner) obstacle(change Change) string {
	if change.Before.Exists() {
		return ""
	}
	if p.folders[change.Path] {
		return UserModified
	}
	inTheWay := append(slices.Sorted(slices.Values(p.current.Below(change.Path))), above(change.Path)...)
	if i := slices.IndexFunc(inTheWay, p.exists); i >= 0 {
		return cmp.Or(p.reasons[inTheWay[i]], UserModified)
	}
	return ""
}
