package task

import (
	"slices"
	"strings"
)

// Requesters are the people who asked for the work: the submitter, and anyone who instructed the agent before there was
// work to review.
func (t Task) Requesters() []Person { return append([]Person{t.Requester}, t.Review.CoRequesters...) }

// SharesRequest reports whether several people asked for the work. They can then review each other.
func (t Task) SharesRequest() bool { return len(t.Review.CoRequesters) > 0 }

// RequestedBy reports whether the person is one of the requesters.
func (t Task) RequestedBy(person Person) bool { return slices.ContainsFunc(t.Requesters(), person.Is) }

// RequesterNames lists the requesters' names for use in a sentence.
func (t Task) RequesterNames() string {
	var names []string
	for _, person := range t.Requesters() {
		names = append(names, person.Name)
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}

// askedBy makes a person who instructs the agent a co-requester. Once there is work to review, instructions count as a
// reviewer's feedback instead.
func (c *change) askedBy(person Person) {
	noWork := c.HeadSHA == "" || len(c.CurrentAttempts()) == 0 && c.Size.Files == 0
	if noWork && person.ID != 0 && !c.RequestedBy(person) {
		c.Review.CoRequesters = append(slices.Clone(c.Review.CoRequesters), person)
	}
}
