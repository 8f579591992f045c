package store

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/plainjson"
)

// Backup writes a consistent snapshot of every table, without blocking writers. It reads the schema from the database,
// so it also works beside a server of an older version.
func (s *Store) Backup(ctx context.Context, to io.Writer) error {
	var snapshot *sql.TxOptions // A SQLite transaction always reads a snapshot.
	if onPostgres(s.reader) {
		snapshot = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	}
	packed, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // It fails only for an unknown level.
	content := sha256.New()
	lines := plainjson.NewEncoder(io.MultiWriter(packed, content))
	err := s.read(ctx).Transaction(func(db *gorm.DB) error {
		header := BackupHeader{
			Name:     backupName,
			Format:   backupFormat,
			TakenAt:  time.Now().UTC().Truncate(time.Second),
			KeyCheck: keyCheck(s.box),
		}
		if err := db.Raw("SELECT MAX(version_id) FROM " + versionTable).Scan(&header.Schema).Error; err != nil {
			return err
		}
		tables, err := tablesOf(db)
		if err != nil {
			return err
		}
		if err := lines.Encode(header); err != nil {
			return err
		}
		for _, name := range tables {
			if err := dumpTable(db, name, lines); err != nil {
				return fmt.Errorf("copying the table %s: %w", name, err)
			}
		}
		return nil
	}, snapshot)
	if err != nil {
		return err
	}
	if err := lines.Encode(backupLine{Signature: signatureOf(s.box, content)}); err != nil {
		return err
	}
	return packed.Close()
}

// dumpTable writes a table's description and then its rows.
func dumpTable(db *gorm.DB, name string, lines *json.Encoder) error {
	table := backupTable{Name: name}
	all, err := columnsOf(db, name)
	if err != nil {
		return err
	}
	table.Columns = all
	order := ""
	if name == "tasks" {
		// Each database generates these two columns when a task is inserted, so only the rows' order must be kept.
		table.Columns = slices.DeleteFunc(slices.Clone(all),
			func(column string) bool { return column == "serial" || column == "words" })
		order = " ORDER BY created_at"
		if slices.Contains(all, "serial") {
			order = " ORDER BY serial"
		}
	}
	table.LastID, err = lastID(db, table)
	if err != nil {
		return err
	}
	if err := lines.Encode(backupLine{Table: &table}); err != nil {
		return err
	}
	rows, err := db.Raw("SELECT " + quoted(table.Columns...) + " FROM " + quoted(name) + order).Rows()
	if err != nil {
		return err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	row := make([]any, len(types))
	targets := make([]any, len(types))
	for i := range row {
		targets[i] = &row[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, value := range row {
			row[i] = encodeValue(value, strings.ToUpper(types[i].DatabaseTypeName()))
		}
		if err := lines.Encode(backupLine{Row: row}); err != nil {
			return err
		}
	}
	return rows.Err()
}

// encodeValue converts a value for JSON. It goes by the column's declared type, because SQLite returns booleans as
// integers and may return blobs as text.
func encodeValue(value any, columnType string) any {
	switch value := value.(type) {
	case int64:
		if columnType == "BOOLEAN" {
			return value != 0
		}
	case []byte:
		return encodeValue(string(value), columnType)
	case string:
		if columnType == "BLOB" || columnType == "BYTEA" {
			return map[string][]byte{"blob": []byte(value)}
		}
		if !utf8.ValidString(value) { // JSON would replace the invalid bytes.
			return map[string][]byte{"text": []byte(value)}
		}
	}
	return value
}

// decodeValue reverses encodeValue.
func decodeValue(value any) (any, error) {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole, nil
		}
		return value.Float64()
	case map[string]any:
		if blob, isBlob := value["blob"].(string); isBlob {
			return base64.StdEncoding.DecodeString(blob)
		}
		text, err := base64.StdEncoding.DecodeString(fmt.Sprint(value["text"]))
		return string(text), err
	}
	return value, nil
}
