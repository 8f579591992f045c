package rewind

import (
	"cmp"
	"slices"
)

// history is one path through the turns: from before its first change to after its last.
type history struct {
	Change
	// reason is why it cannot be restored, if so.
	reason string
	// held is each content that it was given, by ID.
	held       []string
	wasDeleted bool
}

// Plan returns the changes that take back the turns, and the paths that it leaves, both sorted by path.
// Each change leads from what is there now. Apply the deletions first, since a folder may become a file.
//
// Give it every turn from the first one to take back, oldest first, even those that are already
// rewound, with the changes of each rewind and undo of them in their place. Any other difference is a
// person's. To undo a rewind, give it that rewind's changes alone.
func Plan(turns []Turn, current Files) (restore []Change, skipped []Skip) {
	all := histories(turns)
	for {
		restore, skipped = plan(all, current)
		if swaps, copies := keepSwapsWhole(all, restore, skipped), keepOnlyCopies(all, restore, skipped); !swaps &&
			!copies {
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
		switch change := (Change{Path: h.Path, Before: now, After: h.Before}); {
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
	// Newest first: where two old files need one place, the newer is what a person put there.
	for _, change := range slices.Backward(wanted) {
		if reason := p.obstacle(change); reason != "" {
			p.reasons[change.Path] = reason
		} else {
			p.place(change)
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

// histories returns each path's, in the order of their first changes.
func histories(turns []Turn) (all []*history) {
	byPath := map[string]*history{}
	for _, turn := range turns {
		tooMany := turn.tooMany()
		// What such a turn made may be that file compressed or split.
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
			h.held = append(h.held, change.After.ID)
			h.wasDeleted = h.wasDeleted || !change.After.Exists()
		}
	}
	return all
}

// planner knows the files as they will be once the changes so far are made.
type planner struct {
	current Files
	planned Tree
	// folders holds those above the planned files, and reasons the skipped paths.
	folders map[string]bool
	reasons map[string]string
}

func (p planner) exists(file string) bool {
	if entry, ok := p.planned[file]; ok {
		return entry.Exists()
	}
	return p.current.At(file).Exists()
}

func (p planner) place(change Change) {
	p.planned[change.Path] = change.After
	for _, dir := range above(change.Path) {
		p.folders[dir] = true
	}
}

// obstacle returns why a file cannot come back: another stays where it needs a folder, or in a folder where it was.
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
