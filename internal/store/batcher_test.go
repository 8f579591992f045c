package store

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
)

func TestAPanicRollsBackOnlyItsOwnWriteOfABatch(t *testing.T) {
	db, err := connectSQLite(filepath.Join(t.TempDir(), "db"), "", 1)
	require.NoError(t, err)
	defer pool(db).Close()
	require.NoError(t, db.Exec("CREATE TABLE names (name TEXT)").Error)

	var batch []pendingWrite
	for _, name := range []string{"before", "panics", "after"} {
		body := func(tx *gorm.DB) error {
			err := tx.Exec("INSERT INTO names VALUES (?)", name).Error
			if name == "panics" {
				panic("a bug")
			}
			return err
		}
		batch = append(batch, pendingWrite{body: body, done: make(chan error, 1)})
	}
	commit(db, batch)

	assert.NoError(t, <-batch[0].done)
	assert.ErrorContains(t, <-batch[1].done, "a bug")
	assert.NoError(t, <-batch[2].done)
	var stored []string
	require.NoError(t, db.Table("names").Order("rowid").Pluck("name", &stored).Error)
	assert.Equal(t, []string{"before", "after"}, stored)
}
