package imagetest

import "github.com/handoff/handoff/internal/workspace/images"

const databasesPath = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/lib/postgresql/15/bin"

// databaseFiles are the same in both images, so that a test can unpack one root filesystem for the two.
var databaseFiles = map[string]string{
	// Like the official image, this one creates its data with a first server that listens only on a Unix socket. It
	// trusts 127.0.0.1, and asks every other address for the password.
	"usr/local/bin/start-postgres": `#!/bin/bash
set -e
if [ "$(id -u)" = 0 ]; then
	install -d -m 700 -o postgres "$PGDATA"
	install -d -m 3775 -o postgres /var/run/postgresql
	exec setpriv --reuid=postgres --regid=postgres --init-groups "$0" "$@"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
	if [ -z "$POSTGRES_PASSWORD" ]; then
		echo "The database is new, and POSTGRES_PASSWORD is not set." >/dev/stderr
		exit 1
	fi
	export PGUSER=${POSTGRES_USER:-postgres}
	initdb --no-sync --auth=trust --username="$PGUSER" --pwfile=<(echo "$POSTGRES_PASSWORD")
	echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
	echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
	pg_ctl --wait -o "-c listen_addresses=''" start
	[ "${POSTGRES_DB:=$PGUSER}" = postgres ] || psql -d postgres -c "CREATE DATABASE \"$POSTGRES_DB\""
	pg_ctl --wait stop
fi
exec "$@"
`,
	// The official image's server is built with protected mode off.
	"usr/local/bin/start-redis": `#!/bin/sh
set -e
chown -R redis .
exec setpriv --reuid=redis --regid=redis --clear-groups "$@" --protected-mode no
`,
}

// Postgres behaves as Docker's official image does. It reads POSTGRES_USER, POSTGRES_PASSWORD and POSTGRES_DB.
var Postgres = Image{Base: Databases, Files: databaseFiles, Config: images.Config{
	Env:          []string{databasesPath, "PGDATA=/var/lib/postgresql/data", "LANG=C.UTF-8"},
	Entrypoint:   []string{"start-postgres"},
	Cmd:          []string{"postgres"},
	StopSignal:   "SIGINT",
	Volumes:      map[string]struct{}{"/var/lib/postgresql/data": {}},
	ExposedPorts: map[string]struct{}{"5432/tcp": {}},
}}

// Redis behaves as Docker's official image does.
var Redis = Image{Base: Databases, Files: databaseFiles, Config: images.Config{
	Env:          []string{databasesPath},
	Entrypoint:   []string{"start-redis"},
	Cmd:          []string{"redis-server"},
	WorkingDir:   "/data",
	Volumes:      map[string]struct{}{"/data": {}},
	ExposedPorts: map[string]struct{}{"6379/tcp": {}},
}}
