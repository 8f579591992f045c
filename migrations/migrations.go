// Package migrations holds the schema as numbered SQL, one folder per database.
// A released migration never changes; add the next number instead.
package migrations

import "embed"

// Files has the folders "sqlite" and "postgres".
//
//go:embed sqlite/*.sql postgres/*.sql
var Files embed.FS
