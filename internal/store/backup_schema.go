package store

import (
	"slices"
	"strings"

	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
)

const versionTable = goose.DefaultTablename

func quoted(names ...string) string {
	var list []string
	for _, name := range names {
		list = append(list, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`)
	}
	return strings.Join(list, ", ")
}

// tablesOf returns the database's tables, each after the tables that its foreign keys refer to. SQLite's search index
// is left out, since triggers fill it.
func tablesOf(db *gorm.DB) (ordered []string, err error) {
	query := `SELECT t.name, k."table" AS parent FROM pragma_table_list t LEFT JOIN pragma_foreign_key_list(t.name) k
		WHERE t.schema = 'main' AND t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY 1, 2`
	if onPostgres(db) {
		query = `SELECT t.relname AS name, p.relname AS parent FROM pg_class t
			LEFT JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype = 'f'
			LEFT JOIN pg_class p ON p.oid = k.confrelid
			WHERE t.relkind = 'r'
			AND t.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) ORDER BY 1, 2`
	}
	var references []struct{ Name, Parent string }
	if err := db.Raw(query).Scan(&references).Error; err != nil {
		return nil, err
	}
	seen := map[string]bool{"": true, versionTable: true}
	var add func(string)
	add = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		for _, reference := range references {
			if reference.Name == name {
				add(reference.Parent)
			}
		}
		ordered = append(ordered, name)
	}
	for _, reference := range references {
		add(reference.Name)
	}
	return ordered, nil
}

func columnsOf(db *gorm.DB, table string) ([]string, error) {
	rows, err := db.Raw("SELECT * FROM " + quoted(table) + " LIMIT 0").Rows()
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Columns()
}

// lastID returns the highest ID that the table has assigned, or 0 if it has no auto-incrementing id column.
func lastID(db *gorm.DB, table backupTable) (last int64, err error) {
	if !slices.Contains(table.Columns, "id") {
		return 0, nil
	}
	query := "SELECT COALESCE(MAX(seq), 0) FROM sqlite_sequence WHERE name = ?"
	if onPostgres(db) {
		query = "SELECT COALESCE(pg_sequence_last_value(pg_get_serial_sequence(?, 'id')::regclass), 0)"
	}
	err = db.Raw(query, table.Name).Scan(&last).Error
	return last, err
}

func setLastID(db *gorm.DB, table backupTable) error {
	switch {
	case table.LastID == 0:
		return nil
	case onPostgres(db):
		return db.Exec("SELECT setval(pg_get_serial_sequence(?, 'id'), ?)", table.Name, table.LastID).Error
	}
	if err := db.Exec("DELETE FROM sqlite_sequence WHERE name = ?", table.Name).Error; err != nil {
		return err
	}
	return db.Exec("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", table.Name, table.LastID).Error
}

// objectsOf lists the tables and functions of a PostgreSQL database, each in the form that follows DROP.
func objectsOf(db *gorm.DB) (objects []string, err error) {
	err = db.Raw(`WITH own AS (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
		SELECT 'TABLE IF EXISTS ' || oid::regclass FROM pg_class WHERE relkind = 'r' AND relnamespace IN (TABLE own)
		UNION ALL SELECT 'FUNCTION IF EXISTS ' || oid::regprocedure FROM pg_proc
		WHERE pronamespace IN (TABLE own) ORDER BY 1`).Scan(&objects).Error
	return objects, err
}

func dropAllBut(db *gorm.DB, kept []string) error {
	objects, err := objectsOf(db)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if slices.Contains(kept, object) {
			continue
		}
		if err := db.Exec("DROP " + object + " CASCADE").Error; err != nil {
			return err
		}
	}
	return nil
}
