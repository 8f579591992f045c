package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// node is a Handoff process's open database and the services on top of it. Every server command opens one.
type node struct {
	config   config
	Store    *store.Store
	Settings *settings.Settings
	services *app.Services
}

// database returns the PostgreSQL URL, or else the path of the SQLite file.
func (c config) database() string {
	return cmp.Or(c.databaseURL, filepath.Join(c.DataDir, "handoff.db"))
}

func (c config) keyFile() string { return filepath.Join(c.DataDir, "secret.key") }

// existingBox returns the encryption box for the configured secret key. Unlike openNode, it never creates a key.
func (c config) existingBox() (*secret.Box, error) {
	if c.secretKey != "" {
		return secret.NewBox(c.secretKey)
	}
	key, err := os.ReadFile(c.keyFile())
	if err != nil {
		return nil, fmt.Errorf("reading the secret key, since HANDOFF_SECRET_KEY is not set: %w", err)
	}
	return secret.NewBox(strings.TrimSpace(string(key)))
}

// openToRead opens a server's database without changing it, and checks that the secret key can decrypt it.
func (c config) openToRead(ctx context.Context) (*store.Store, error) {
	box, keyErr := c.existingBox()
	if keyErr != nil && c.secretKey != "" {
		return nil, keyErr
	}
	// Before the first start, both the key file and the database are missing. The database's error is the more helpful.
	db, err := store.OpenToRead(ctx, c.database(), box)
	if err != nil {
		return nil, err
	}
	if keyErr != nil {
		return nil, errors.Join(keyErr, db.Close())
	}
	// Settings are encrypted, so reading one fails with the wrong key.
	if err := db.Setting(ctx, "address", new(string)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// openNode opens the database and builds the services. It creates the data directory and the secret key if need be.
func openNode(ctx context.Context, c config) (*node, error) {
	if err := os.MkdirAll(c.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data directory: %w", err)
	}
	key := c.secretKey
	var err error
	if key == "" {
		key, err = c.keyFromFile(ctx)
		if err != nil {
			return nil, err
		}
	}
	box, err := secret.NewBox(key)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, c.database(), box)
	if err != nil {
		return nil, err
	}
	c.secretKey = key
	services := app.New(db, c.Env)
	n := &node{config: c, Store: db, Settings: services.Settings, services: services}
	if err := n.choosePublicURL(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return n, nil
}

// keyFromFile returns the key in the data directory. It makes one only for a database that has encrypted nothing yet,
// since a new key would look like the lost one.
func (c config) keyFromFile(ctx context.Context) (string, error) {
	isNewDatabase := c.databaseURL == "" && isMissing(c.database())
	if isNewDatabase || !isMissing(c.keyFile()) {
		return secret.KeyFromFile(c.keyFile())
	}
	throwaway, err := secret.NewBox(rand.Text())
	if err != nil {
		return "", err
	}
	db, err := store.Open(ctx, c.database(), throwaway)
	if err != nil {
		return "", err
	}
	defer db.Close()
	// Another process may have made the key meanwhile, and used it.
	if err := db.Setting(ctx, "address", new(string)); err != nil && isMissing(c.keyFile()) {
		return "", fmt.Errorf("%s is missing, and HANDOFF_SECRET_KEY is not set: %w", c.keyFile(), err)
	}
	return secret.KeyFromFile(c.keyFile())
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// openServersNode opens the data of an existing server, for commands such as login-link. It refuses to create an empty
// SQLite database, which would hide a wrong HANDOFF_DATA_DIR.
func openServersNode(ctx context.Context) (*node, error) {
	c, err := loadConfig(os.Getenv)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(c.database()); err != nil && c.databaseURL == "" {
		return nil, fmt.Errorf(
			"no server keeps its data in %s; run this as the server's user, with its HANDOFF_DATA_DIR", c.DataDir,
		)
	}
	return openNode(ctx, c)
}

// byOperator makes the audit log attribute changes to a command that was run on the server.
func byOperator(ctx context.Context) context.Context {
	return audit.By(ctx, audit.Actor{Name: "Operator", Via: audit.ViaCommand})
}

// choosePublicURL sets the public URL. A worker or a command that was given none uses the one that a web node last
// stored. That setting is encrypted, so reading it also finds a wrong secret key at the start.
func (n *node) choosePublicURL(ctx context.Context) error {
	served, err := n.Settings.ServedAddress(ctx)
	if err != nil {
		return err
	}
	n.Settings.Env.PublicURL = cmp.Or(n.config.PublicURL, served, urlFor(n.config.addr))
	return nil
}
