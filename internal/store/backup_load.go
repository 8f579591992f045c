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

// One statement inserts rows until it has reached either of these.
const maxInsertValues, maxInsertBytes = 600, 4 << 20

// loadBackup replaces the rows of a database that has the backup's schema, in one transaction.
func loadBackup(db *gorm.DB, from io.Reader, box *secret.Box) error {
	return db.Transaction(func(db *gorm.DB) error {
		if err := deleteSeeds(db); err != nil {
			return err
		}
		l := &loader{db: db}
		if _, err := readBackup(from, box, l.take); err != nil {
			return err
		}
		return l.flush()
	})
}

// deleteSeeds removes the rows that migrations insert. The audit log refuses even a DELETE that matches nothing.
func deleteSeeds(db *gorm.DB) error {
	tables, err := tablesOf(db)
	if err != nil {
		return err
	}
	for _, table := range slices.Backward(tables) {
		var seeds int64
		err = db.Table(table).Count(&seeds).Error
		if err == nil && seeds > 0 {
			err = db.Exec("DELETE FROM " + quoted(table)).Error
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// loader gathers a table's rows into statements.
type loader struct {
	db     *gorm.DB
	table  backupTable
	values []any
	bytes  int
}

func (l *loader) take(line backupLine) error {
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
	marks := slices.Repeat([]string{"?"}, len(l.values))
	if onPostgres(l.db) {
		for i := range marks {
			marks[i] = "$" + strconv.Itoa(i+1)
		}
	}
	var rows []string
	for row := range slices.Chunk(marks, len(l.table.Columns)) {
		rows = append(rows, "("+strings.Join(row, ", ")+")")
	}
	statement := "INSERT INTO " + quoted(l.table.Name) + " (" + quoted(
		l.table.Columns...,
	) + ") VALUES " + strings.Join(rows, ", ")
	// Not through gorm, which takes bytes after a parenthesis for a list.
	if _, err := l.db.Statement.ConnPool.ExecContext(l.db.Statement.Context, statement, l.values...); err != nil {
		return fmt.Errorf("filling the table %s: %w", l.table.Name, err)
	}
	l.values = nil
	l.bytes = 0
	return nil
}
