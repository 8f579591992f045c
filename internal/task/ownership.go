package task

import (
	"slices"
	"strings"
)

// maxCodeOwners keeps a change to every folder from filling the task's record.
const maxCodeOwners = 30

// Claimed reports whether a person has taken the task on.
func (t Task) Claimed() bool { return t.Claimant.ID != 0 }

// Owners names who should look at the task: its claimant, else its code owners, else its requester.
func (t Task) Owners() []string {
	switch {
	case t.Claimed():
		return []string{t.Claimant.Name}
	case len(t.CodeOwners) > 0:
		return t.CodeOwners
	}
	return []string{t.Requester.Name}
}

// Teams returns the teams among the code owners, as "org/team" in lower case.
func (t Task) Teams() (teams []string) {
	for _, owner := range t.CodeOwners {
		if name, isHandle := strings.CutPrefix(owner, "@"); isHandle && strings.Contains(name, "/") {
			teams = append(teams, strings.ToLower(name))
		}
	}
	return teams
}

// CodeOwnersFound lists the owners of the changed files, according to the default branch's CODEOWNERS.
type CodeOwnersFound struct{ Owners []string }

func (f CodeOwnersFound) apply(c *change) error {
	owners := f.Owners[:min(len(f.Owners), maxCodeOwners)]
	if slices.Equal(owners, c.CodeOwners) {
		return ErrStale
	}
	c.CodeOwners = owners
	return nil
}

// Claimed means that a person takes the task on. It is stale if anyone already has.
type Claimed struct{ By Person }

func (f Claimed) apply(c *change) error {
	if c.Claimed() {
		return ErrStale
	}
	return Reassigned{To: f.By}.apply(c)
}

func (Claimed) action(Task) Action { return Action{Name: "task.claimed", Told: "claimed the task"} }

// Released gives a task back to its owners. Only its claimant can, so that an old page cannot undo a newer claim.
type Released struct{ By Person }

func (f Released) apply(c *change) error {
	if c.Phase.Over() || !c.Claimed() || !c.Claimant.Is(f.By) {
		return ErrStale
	}
	c.Claimant = Person{}
	return nil
}

func (Released) action(Task) Action { return Action{Name: "task.released", Told: "released the task"} }

// Reassigned makes a person the claimant, replacing any other.
type Reassigned struct{ To Person }

func (f Reassigned) apply(c *change) error {
	if c.Phase.Over() {
		return ErrStale
	}
	c.Claimant = f.To
	return nil
}

func (f Reassigned) action(Task) Action {
	return Action{Name: "task.reassigned", Detail: "To " + f.To.Name, Told: "assigned the task to " + f.To.Name}
}
