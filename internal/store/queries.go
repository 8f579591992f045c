package store

import (
	"errors"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Row locks. SQLite ignores them, because it has only one writer.
var (
	forUpdate  = clause.Locking{Strength: clause.LockingStrengthUpdate}
	skipLocked = clause.Locking{Strength: clause.LockingStrengthUpdate, Options: clause.LockingOptionsSkipLocked}
)

// columns maps column names to the values that an update sets.
type columns = map[string]any

// found translates gorm's error for a missing row into ErrNotFound.
func found(err error) error {
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return ErrNotFound
	}
	return err
}

// touched returns the statement's error, or ifNoRows if the statement succeeded but affected no row.
func touched(result *gorm.DB, ifNoRows error) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return ifNoRows
	}
	return result.Error
}

// takeByID loads the row with an ID that may have come from a user, or returns ErrNotFound.
func takeByID(db *gorm.DB, row any, id string) error {
	if !storable(id) {
		return ErrNotFound
	}
	return found(db.Take(row, "id = ?", id).Error)
}

// storable reports whether PostgreSQL accepts the text. It fails a query with a NUL or invalid UTF-8, so callers treat
// such text as matching no row.
func storable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// notNull replaces a nil slice, which would be stored as NULL, with an empty one.
func notNull(bytes []byte) []byte {
	if bytes == nil {
		return []byte{}
	}
	return bytes
}
