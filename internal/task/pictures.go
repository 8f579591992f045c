package task

import "slices"

// maxPictures bounds the pictures that a task remembers. The oldest go first.
const maxPictures = 60

// Picture is an image that the agent cited in a summary.
type Picture struct {
	// ID names the task's attachment.
	ID      string `json:"id"`
	Caption string `json:"caption"`
	// Commits is how many commits the task had when the picture was cited. Unlike a SHA, it survives signing.
	Commits int `json:"commits,omitempty"`
}

// ShownPicture is a picture for reviewers.
type ShownPicture struct {
	ID, Caption string
	// Commit is the commit that the picture was first cited with, or empty if there was none.
	Commit string
	// Earlier means that the agent has changed the files since.
	Earlier bool
}

// addPictures puts a summary's pictures before those of earlier summaries.
func (c *change) addPictures(cited []Picture) {
	var all []Picture
	for _, picture := range cited {
		picture.Commits = len(c.Commits)
		all = append(all, picture)
	}
	for _, earlier := range c.Pictures {
		if !slices.Contains(all, earlier) {
			all = append(all, earlier)
		}
	}
	c.Pictures = all[:min(len(all), maxPictures)]
}

// ShownPictures returns each picture once, those of the newest summary first. It leaves out pictures of rewound work.
func (t Task) ShownPictures() []ShownPicture {
	var shown []ShownPicture
	for _, picture := range t.Pictures {
		until := min(picture.Commits, len(t.Commits))
		var commit Commit
		if until > 0 {
			commit = t.Commits[until-1]
		}
		if commit.Rewound {
			continue
		}
		at := slices.IndexFunc(shown, func(p ShownPicture) bool { return p.ID == picture.ID })
		if at < 0 {
			at = len(shown)
			shown = append(shown, ShownPicture{ID: picture.ID, Caption: picture.Caption})
		}
		// Citing an old picture again does not make it a picture of the newer commit.
		shown[at].Commit = commit.SHA
		shown[at].Earlier = len(BranchState{Commits: t.Commits[until:]}.CurrentAttempts()) > 0
	}
	return shown
}
