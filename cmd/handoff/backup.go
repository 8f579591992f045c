package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/handoff/handoff/internal/store"
)

// standardStream is the file name that means standard input or output, to pipe a backup into or out of a container.
const standardStream = "-"

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a server's whole database to a file, or to standard output for -, while it runs",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := loadConfig(os.Getenv)
			if err != nil {
				return err
			}
			ctx := untilSignal(cmd.Context())
			db, err := c.openToRead(ctx)
			if errors.Is(err, store.ErrNotFound) {
				return errors.New("no server has set this database up; " +
					"run this as the server's user, with its HANDOFF_DATA_DIR or HANDOFF_DATABASE_URL")
			}
			if err != nil {
				return err
			}
			defer db.Close()
			switch {
			case args[0] != standardStream:
				err = backUpTo(ctx, db, args[0])
			case term.IsTerminal(int(os.Stdout.Fd())):
				err = errors.New("standard output is a terminal, which would garble the backup; " +
					"redirect it, and give `docker compose exec` its -T")
			default:
				err = db.Backup(ctx, cmd.OutOrStdout())
			}
			if err != nil {
				return err
			}
			key := "HANDOFF_SECRET_KEY"
			if c.secretKey == "" {
				key = c.keyFile()
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "The backup is written. "+
				"It does not hold the secret key, and cannot be restored without it: keep %s too.\n", key)
			return nil
		},
	}
}

// backUpTo writes a backup that only its owner can read. It renames a finished temporary file to the path, so a failure
// leaves the earlier backup intact.
func backUpTo(ctx context.Context, db *store.Store, path string) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(db.Backup(ctx, draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(path))
}

// checkReplaceable refuses to overwrite anything but a backup or an empty file, so that a mistyped path cannot destroy
// the database or its key.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := store.ReadBackupHeader(file); err == nil || info.Size() == 0 {
			return nil
		}
	}
	return fmt.Errorf("%s exists and is not a backup, so it was not replaced", path)
}

func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
