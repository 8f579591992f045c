package store

import (
	"context"
	"strings"
	"unicode"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/task"
)

const (
	// maxIdentifierParts leaves out words such as base64 data, whose parts mean nothing and would flood the index.
	maxIdentifierParts = 12
	// maxWordPartsBytes keeps a task's words below PostgreSQL's limit of 1 MB.
	maxWordPartsBytes = 300 << 10
)

// cjkRun matches Chinese, Japanese or Korean text, in which spaces do not separate every word.
var cjkRun = lazyregexp.New(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ーｰ]+`)

// searchTerms returns a text's words and #numbers. A run of CJK text is a word of its own.
func searchTerms(text string) []string {
	return searchTerm.FindAllString(cjkRun.ReplaceAllString(text, " $0 "), -1)
}

// characterPairs returns every two neighbouring characters of a word, or the word if it has only one.
func characterPairs(word string) (pairs []string) {
	characters := []rune(word)
	if len(characters) == 1 {
		return []string{word}
	}
	for i := range len(characters) - 1 {
		pairs = append(pairs, string(characters[i:i+2]))
	}
	return pairs
}

// identifierParts splits a word where its case shows a new part, as in "parse", "HTTP", "Header".
func identifierParts(word string) (parts []string) {
	letters := []rune(word)
	start := 0
	for i := 1; i < len(letters); i++ {
		followsAcronym := i+1 < len(letters) && unicode.IsLower(letters[i+1])
		if unicode.IsUpper(letters[i]) && (!unicode.IsUpper(letters[i-1]) || followsAcronym) {
			parts = append(parts, string(letters[start:i]))
			start = i
		}
	}
	return append(parts, string(letters[start:]))
}

// partsOf returns what a search may ask for to find a word, the word itself included unless it is CJK text.
func partsOf(word string) (found []string) {
	if cjkRun.MatchString(word) {
		return append(strings.Split(word, ""), characterPairs(word)...)
	}
	parts := identifierParts(word)
	if len(parts) > maxIdentifierParts {
		return []string{word}
	}
	for first := range parts {
		for last := first; last < len(parts); last++ {
			found = append(found, strings.Join(parts[first:last+1], ""))
		}
	}
	return found
}

// wordPartsOf returns the value of the column "word_parts": the terms that should find a task, beyond the whole words
// that the database indexes by itself.
func wordPartsOf(t task.Task) string {
	text := t.Title + " " + t.HeadRef + " " + t.Prompt
	seen := map[string]bool{}
	terms := searchTerms(text)
	// A database does not see a word that touches CJK text or its punctuation, so such a task lists every word.
	if !cjkRun.MatchString(text) {
		for _, whole := range terms {
			seen[strings.TrimPrefix(whole, "#")] = true
		}
	}
	var column strings.Builder
	for _, term := range terms {
		for _, part := range partsOf(strings.TrimPrefix(term, "#")) {
			if !seen[part] && column.Len()+len(part) < maxWordPartsBytes {
				seen[part] = true
				column.WriteString(part + " ")
			}
		}
	}
	return column.String()
}

// indexText has the database index a stored task's text again.
func indexText(db *gorm.DB, id string, t task.Task) error {
	return db.Exec("UPDATE tasks SET word_parts = ? WHERE id = ?", wordPartsOf(t), id).Error
}

// fillWordParts indexes the tasks that were stored before the column "word_parts" was. If it is interrupted, the next
// start goes on from there.
func fillWordParts(ctx context.Context, db *gorm.DB) error {
	const batchSize = 500
	for filled := batchSize; filled > 0; {
		err := db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
			unfilled := tx.Model(&taskRow{}).Where("word_parts IS NULL").Order("serial").Limit(batchSize)
			var rows []taskRow
			if err := unfilled.Clauses(forUpdate).Select("id", "document").Find(&rows).Error; err != nil {
				return err
			}
			filled = len(rows)
			for _, row := range rows {
				if err := indexText(tx, row.ID, row.Document); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
