package store

import (
	"strconv"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

func accountKey(p task.Person) string { return "#" + strconv.FormatInt(p.CreatorID(), 10) }

// ownersOf returns the value of the column "owners": names separated by spaces. A task that someone has claimed still
// belongs to its teams too.
func ownersOf(t task.Task) string {
	var keys []string
	switch {
	case t.Claimed():
		keys = append(keys, accountKey(t.Claimant))
		for _, team := range t.Teams() {
			keys = append(keys, "@"+team)
		}
	case len(t.CodeOwners) > 0:
		keys = t.CodeOwners
	default:
		keys = append(keys, accountKey(t.Requester))
	}
	return ownerKey(strings.Join(keys, " "))
}

// ownerKey pads a name with spaces, so that a substring search of the column does not match a longer name.
func ownerKey(name string) string { return " " + strings.ToLower(name) + " " }

// namesOf lists every name under which a person may appear in the column "owners".
func namesOf(p task.Person) []string {
	names := []string{accountKey(p)}
	if p.Login != "" {
		names = append(names, "@"+p.Login)
	}
	if p.Email != "" {
		names = append(names, p.Email)
	}
	return names
}

// ownedByAny is the condition that the column "owners" has one of the names.
func ownedByAny(db *gorm.DB, names ...string) clause.Expression {
	contains := "instr(owners, ?) > 0"
	if onPostgres(db) {
		contains = "strpos(owners, ?) > 0"
	}
	var either []clause.Expression
	for _, name := range names {
		either = append(either, gorm.Expr(contains, ownerKey(name)))
	}
	return clause.Or(either...)
}

// ownedByPerson is the condition that a task is the person's, or that it is unclaimed and one of their teams'.
func ownedByPerson(db *gorm.DB, person task.Person, teams []string) clause.Expression {
	own := ownedByAny(db, namesOf(person)...)
	if len(teams) == 0 {
		return own
	}
	var handles []string
	for _, team := range teams {
		handles = append(handles, "@"+team)
	}
	// A claimant's account comes first in the column.
	return gorm.Expr("? OR (substr(owners, 2, 1) <> '#' AND ?)", own, ownedByAny(db, handles...))
}
