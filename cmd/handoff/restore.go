package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
)

func restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a new database from a backup, or from standard input for -",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := loadConfig(os.Getenv)
			if err != nil {
				return err
			}
			box, err := c.existingBox()
			if errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("a restore needs the secret key that the backup was made with: "+
					"set HANDOFF_SECRET_KEY, or copy it to %s", c.keyFile())
			}
			if err != nil {
				return err
			}
			if err := os.MkdirAll(c.DataDir, 0o700); err != nil {
				return fmt.Errorf("creating the data directory: %w", err)
			}
			var file *os.File
			if args[0] == standardStream {
				file, err = spool(cmd.InOrStdin(), c.DataDir)
			} else {
				file, err = os.Open(args[0])
			}
			if err != nil {
				return err
			}
			defer file.Close()
			header, err := store.Restore(byOperator(untilSignal(cmd.Context())), c.database(), box, file)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(),
				"Restored the backup of %s. Stop the installation that it came from before you start this one.\n"+
					"The backup's people and tokens are on hold. Once Handoff runs, sign in with a link from "+
					"handoff login-link, and confirm them under Settings → People.\n",
				header.TakenAt.Format(time.RFC3339))
			return syncDirectory(c.DataDir)
		},
	}
}

// spool copies a stream to an unlinked temporary file, because a backup is read twice: to verify it, then to load it.
func spool(stream io.Reader, dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "restoring-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if _, err := io.Copy(file, stream); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
