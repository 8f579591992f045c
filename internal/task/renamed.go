package task

import (
	"slices"
	"strings"
)

// InRenamedRepository returns the task as it is once its repository has another name. It is no fact, because nothing
// happens to the task: its phase, its times and its place in the queue stay.
func (t Task) InRenamedRepository(name string) Task {
	former := t.Repo
	t.Repo = name
	t.Pins = slices.Clone(t.Pins)
	for i, pin := range t.Pins {
		if pin.Level == "" {
			t.Pins[i].Repo = name
		}
	}
	if !strings.EqualFold(ownerOf(former), ownerOf(name)) {
		t.PinsExpired = len(t.Pins) > 0 && !t.TestsSetup() // The former owner's shared rules no longer apply.
	}
	t.Duplicates = slices.Clone(t.Duplicates)
	addresses := []*string{&t.Issue.URL, &t.PullRequest.URL, &t.NeedsHumanIssue.URL, &t.OutageIssue.URL}
	for i := range t.Duplicates {
		addresses = append(addresses, &t.Duplicates[i].URL)
	}
	for _, address := range addresses {
		*address = strings.Replace(*address, "/"+former+"/", "/"+name+"/", 1)
	}
	return t
}

func ownerOf(repo string) string {
	owner, _, _ := strings.Cut(repo, "/")
	return owner
}
