package store

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/secret"
)

// An INSERT takes more rows until it reaches either of these limits.
const maxInsertValues, maxInsertBytes = 600, 4 << 20

// loadBackup replaces the rows of a database that has the backup's schema, in one transaction.
func loadBackup(db *gorm.DB, from io.Reader, box *secret.Box) error {
	return db.Transaction(func(db *gorm.DB) error {
		if err := deleteSeeds(db); err != nil {
			return err
		}
		l := &loader{db: db}
		if _, err := readBackup(from, box, l.add); err != nil {
			return err
		}
		return l.flush()
	})
}

// deleteSeeds removes the rows that migrations insert. It skips empty tables, because the audit log's trigger refuses
// even a DELETE that matches nothing.
func deleteSeeds(db *gorm.DB) error {
	tables, err := tablesOf(db)
	if err != nil {
		return err
	}
	for _, table := range slices.Backward(tables) {
		var seeds int64
		if err := db.Table(table).Count(&seeds).Error; err != nil {
			return err
		}
		if seeds == 0 {
			continue
		}
		if err := db.Exec("DELETE FROM " + quoted(table)).Error; err != nil {
			return err
		}
	}
	return nil
}

// loader batches a table's rows into INSERT statements.
type loader struct {
	db     *gorm.DB
	table  backupTable
	values []any
	bytes  int
}

func (l *loader) add(line backupLine) error {
	if line.Table != nil {
		if err := l.flush(); err != nil {
			return err
		}
		l.table = *line.Table
		return setLastID(l.db, l.table)
	}
	if len(line.Row) != len(l.table.Columns) {
		return errors.New("a row does not fit its table")
	}
	for _, encoded := range line.Row {
		value, err := decodeValue(encoded)
		if err != nil {
			return err
		}
		switch value := value.(type) {
		case string:
			l.bytes += len(value)
		case []byte:
			l.bytes += len(value)
		}
		l.values = append(l.values, value)
	}
	if len(l.values) < maxInsertValues && l.bytes < maxInsertBytes {
		return nil
	}
	return l.flush()
}

func (l *loader) flush() error {
	if len(l.values) == 0 {
		return nil
	}
	placeholders := slices.Repeat([]string{"?"}, len(l.values))
	if onPostgres(l.db) {
		for i := range placeholders {
			placeholders[i] = "$" + strconv.Itoa(i+1)
		}
	}
	var rows []string
	for row := range slices.Chunk(placeholders, len(l.table.Columns)) {
		rows = append(rows, "("+strings.Join(row, ", ")+")")
	}
	statement := fmt.Sprintf("INSERT INTO %s (%s) VALUES %s",
		quoted(l.table.Name), quoted(l.table.Columns...), strings.Join(rows, ", "))
	// Bypass gorm, which would expand a []byte that follows a parenthesis into a list of values.
	if _, err := l.db.Statement.ConnPool.ExecContext(l.db.Statement.Context, statement, l.values...); err != nil {
		return fmt.Errorf("filling the table %s: %w", l.table.Name, err)
	}
	l.values = nil
	l.bytes = 0
	return nil
}
