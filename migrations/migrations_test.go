package migrations

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestAMistakeInASharedMigrationIsNamed(t *testing.T) {
	_, err := For(SQLite, fstest.MapFS{"shared/00013_typo.sql": {Data: []byte("{{int46}}")}})
	assert.ErrorContains(t, err, `shared/00013_typo.sql:1: function "int46" not defined`)

	_, err = For(SQLite, fstest.MapFS{"shared/00013_twice.sql": {}, "sqlite/00013_twice.sql": {}})
	assert.ErrorContains(t, err, "00013_twice.sql is both in shared and in sqlite")
}
