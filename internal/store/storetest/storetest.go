// Package storetest gives tests a real, empty database.
package storetest

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // The driver that creates a database for each test.
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
)

// SecretKey is the key of every store that this package opens.
const SecretKey = "a key for tests only"

// Backend is where a deployment keeps its state. RedisURL is empty for the embedded broker.
type Backend struct{ Database, RedisURL string }

// SQLite returns a new store in a temporary file.
func SQLite(t testing.TB) *store.Store { return Open(t, filepath.Join(t.TempDir(), "handoff.db")) }

// Open opens a store until the test ends.
func Open(t testing.TB, location string) *store.Store {
	t.Helper()
	box, err := secret.NewBox(SecretKey)
	require.NoError(t, err)
	s, err := store.Open(t.Context(), location, box)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// Each runs a test on SQLite with the embedded broker, and on PostgreSQL with Redis.
func Each(t *testing.T, test func(*testing.T, Backend)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, Backend{Database: filepath.Join(t.TempDir(), "handoff.db")})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, Servers(t))
	})
}

// Servers returns an empty PostgreSQL database and an empty Redis database.
func Servers(t testing.TB) Backend {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves PostgreSQL and Redis out")
	}
	postgres := os.Getenv("HANDOFF_TEST_POSTGRES_URL")
	redis := os.Getenv("HANDOFF_TEST_REDIS_URL")
	require.True(t, postgres != "" && redis != "",
		"this test needs PostgreSQL and Redis: run it as scripts/with-services go test ..., or pass -short")
	admin, err := sql.Open("pgx", postgres)
	require.NoError(t, err)
	defer admin.Close()
	name := "test_" + strings.ToLower(rand.Text())
	_, err = admin.Exec("CREATE DATABASE " + name)
	require.NoError(t, err)
	// A PostgreSQL sequence hands out Redis database numbers, so that tests in different packages never share one.
	var number string
	require.NoError(t, admin.QueryRow("SELECT nextval('redis_databases')").Scan(&number))

	address, err := url.Parse(postgres)
	require.NoError(t, err)
	address.Path = name
	return Backend{Database: address.String(), RedisURL: redis + "/" + number}
}
