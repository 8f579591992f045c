package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// node is what every server command starts with.
type node struct {
	config
	Store    *store.Store
	Settings *settings.Settings
	services *app.Services
}

// database is the location that the store takes.
func (c config) database() string {
	return cmp.Or(c.databaseURL, filepath.Join(c.DataDir, "handoff.db"))
}

func (c config) keyFile() string { return filepath.Join(c.DataDir, "secret.key") }

// existingBox never makes a key.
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

// openToRead opens a server's database without changing it, if the secret key fits.
func (c config) openToRead(ctx context.Context) (*store.Store, error) {
	box, keyErr := c.existingBox()
	if keyErr != nil && c.secretKey != "" {
		return nil, keyErr
	}
	// Before the first start there is no key file either, so the database has the first word.
	db, err := store.OpenToRead(ctx, c.database(), box)
	if err != nil {
		return nil, err
	}
	err = keyErr
	if err == nil {
		err = db.Setting(ctx, "address", new(string))
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func openNode(ctx context.Context, c config) (*node, error) {
	if err := os.MkdirAll(c.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data directory: %w", err)
	}
	key := c.secretKey
	var err error
	if key == "" {
		key, err = secret.KeyFromFile(c.keyFile())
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
	if err := n.settlePublicURL(ctx); err != nil {
		return nil, cmp.Or(err, db.Close())
	}
	return n, nil
}

// openServersNode is for a command that works on a server's data, and so must not start an empty database.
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

// byOperator has the audit log say that a command on the server did it.
func byOperator(ctx context.Context) context.Context {
	return audit.By(ctx, audit.Actor{Name: "Operator", Via: audit.ViaCommand})
}

// settlePublicURL has workers and `login-link` use the address that the web node last served at.
// Reading it also shows at once whether this node has the right secret key.
func (n *node) settlePublicURL(ctx context.Context) error {
	served, err := n.Settings.ServedAddress(ctx)
	if err != nil {
		return err
	}
	n.Settings.Env.PublicURL = cmp.Or(n.PublicURL, served, urlFor(n.addr))
	return nil
}
