package store

import (
	"strings"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// MaxMatches is the most tasks that a search finds. It keeps the newest that pass its filters.
const MaxMatches = 500

// fewRepositories is the most repositories that a search passes to the full-text index as a hint. With more, filtering
// the matches afterwards is faster.
const fewRepositories = 10

// searchTerm matches a word or a #number. It matches no character that is special in either database's query language.
var searchTerm = lazyregexp.New(`#[0-9]+\b|[\pL\pN][\pL\pN\pM]*`)

// wordQuery turns a person's text into a query for all of its words, or returns "" if it has none.
func wordQuery(text string, postgres bool) string {
	quote := `"`
	prefix := "*"
	and := " AND "
	if postgres {
		quote = "'"
		prefix = ":*"
		and = " & "
	}
	terms := searchTerms(text)
	for i, term := range terms {
		word, isNumber := strings.CutPrefix(term, "#")
		terms[i] = quote + word + quote
		switch {
		case isNumber && postgres:
			terms[i] += ":A"
		case isNumber:
			terms[i] = "numbers:" + terms[i]
		case cjkRun.MatchString(word):
			terms[i] = quote + strings.Join(characterPairs(word), quote+and+quote) + quote
		// The last word may be half typed, so it matches as a prefix. That does not apply to a single letter, which
		// would match too much, or to a number, since 12 should not find 120.
		case i == len(terms)-1 && utf8.RuneCountInString(word) > 1 && strings.Trim(word, "0123456789") != "":
			terms[i] += prefix
		}
	}
	return strings.Join(terms, and)
}

// matches selects the tasks that the filter's search finds, newest first. The caller names the columns.
func (f TaskFilter) matches(db *gorm.DB) *gorm.DB {
	query := wordQuery(f.Search, onPostgres(db))
	db = f.conditions(db).Limit(MaxMatches)
	switch {
	case query == "":
		return db.Where("1 = 0")
	case onPostgres(db):
		return db.Where("words @@ to_tsquery('simple', ?)", query).Order("serial DESC")
	}
	// A cross join fixes the order of the tables, so that reading stops at the limit.
	return db.Table("task_words CROSS JOIN tasks INDEXED BY tasks_by_serial ON serial = task_words.rowid").
		Where("task_words MATCH ?", "{words numbers}:("+query+")"+f.hints()).Order("task_words.rowid DESC")
}

// hints adds terms to SQLite's full-text query that narrow it to tasks that may pass the filter. They only speed the
// search up: the filter's own conditions still decide.
func (f TaskFilter) hints() string {
	hints := hint(string(f.Lane)) + hint(f.Repo) + hint(f.Agent) + hint(f.Team)
	if f.Owner.ID != 0 {
		hints += hint(append(namesOf(f.Owner), f.OwnerTeams...)...)
	}
	if n := len(f.Within); n > 0 && n <= fewRepositories {
		hints += hint(f.Within...)
	}
	return hints
}

// hint returns a term that matches any of the names. It drops the organization from each name, because most tasks share
// it.
func hint(names ...string) string {
	var phrases []string
	for _, name := range names {
		name = strings.ToLower(name[strings.LastIndexByte(name, '/')+1:])
		if !searchTerm.MatchString(name) || strings.ContainsRune(name, 0) { // A NUL would end the query.
			return ""
		}
		phrases = append(phrases, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`)
	}
	return " AND filters:(" + strings.Join(phrases, " OR ") + ")"
}
