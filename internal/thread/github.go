package thread

import "slices"

// Listed is a thread as GitHub lists it. A copy of a comment that Handoff posted has that comment's Key.
type Listed struct {
	Lines
	Comments []Comment
}

// Take updates the list from all of a pull request's threads. What was written in Handoff stays as it is, and what was
// written on GitHub follows its edits and deletions there.
func (l *List) Take(listed []Listed) {
	present := map[int64]bool{}
	for _, theirs := range listed {
		for _, c := range theirs.Comments {
			present[c.GitHubID] = true
		}
		ours := l.first(theirs.isCopyOf)
		if ours == nil && slices.ContainsFunc(theirs.Comments, Comment.beganOnGitHub) {
			ours = l.Start(theirs.Lines)
		}
		if ours != nil {
			ours.take(theirs.Comments)
		}
	}
	for _, t := range *l {
		t.Comments = slices.DeleteFunc(t.Comments,
			func(c Comment) bool { return c.beganOnGitHub() && !present[c.GitHubID] })
	}
}

func (c Comment) beganOnGitHub() bool { return c.Key == "" }

func (c Comment) is(listed Comment) bool {
	return c.GitHubID == listed.GitHubID || c.Key != "" && c.Key == listed.Key
}

func (l Listed) isCopyOf(t *Thread) bool {
	return slices.ContainsFunc(t.Comments, func(c Comment) bool { return slices.ContainsFunc(l.Comments, c.is) })
}

func (t *Thread) take(listed []Comment) {
	for _, theirs := range listed {
		i := slices.IndexFunc(t.Comments, func(c Comment) bool { return c.is(theirs) })
		switch {
		case i >= 0 && t.Comments[i].beganOnGitHub():
			t.Comments[i].Body = theirs.Body
		case i >= 0:
			t.Posted(theirs.Key, theirs.GitHubID)
		case theirs.beganOnGitHub():
			t.Comments = append(t.Comments, theirs)
		}
	}
}

// TakeResolution adopts GitHub's state of the thread. before is the thread's resolution from before GitHub was asked.
// If Handoff has had a change to publish since then, GitHub's answer may be older than that, and is ignored.
func (t *Thread) TakeResolution(before Resolution, resolved bool, by string) {
	if before.Unpublished() || t.Resolution != before || before.Resolved == resolved {
		return
	}
	t.Resolution.Resolved = resolved
	t.Resolution.By = by
}
