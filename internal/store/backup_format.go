package store

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/secret"
)

// A backup is gzipped JSON lines: a BackupHeader, each table followed by its rows, and a signature of all those lines.
const (
	backupName   = "handoff-backup"
	backupFormat = 1
	// maxHeaderBytes limits the first line, so that a file that is not a backup is never read whole.
	maxHeaderBytes = 4096
)

var errNotABackup = errors.New("this is not a file that `handoff backup` wrote")

// BackupHeader says what a backup holds. Its JSON tags, like those below, are a storage format.
type BackupHeader struct {
	Name   string `json:"name"`
	Format int    `json:"format"`
	// Schema is the number of the database's last migration.
	Schema  int64     `json:"schema"`
	TakenAt time.Time `json:"taken_at"`
	// KeyCheck is the signature of a fixed text. It distinguishes a wrong secret key from a damaged file.
	KeyCheck string `json:"key_check"`
}

// backupLine is any line after the header. Exactly one of its fields is set.
type backupLine struct {
	Table *backupTable `json:"table,omitempty"`
	// Row holds nulls, booleans, numbers and text as themselves, and bytes as {"blob": base64}.
	Row       []any  `json:"row,omitempty"`
	Signature string `json:"signature,omitempty"`
}

type backupTable struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	// LastID is the highest ID that the table ever assigned, so that a deleted row's ID is not reused after a restore.
	LastID int64 `json:"last_id,omitempty"`
}

func keyCheck(box *secret.Box) string { return box.Sign([]byte(backupName)) }

func signatureOf(box *secret.Box, content hash.Hash) string {
	return box.Sign(content.Sum([]byte(backupName + " content ")))
}

// ReadBackupHeader reads only the start of a backup, and verifies nothing.
func ReadBackupHeader(from io.Reader) (BackupHeader, error) {
	r, err := openBackup(from)
	return r.header, err
}

type backupReader struct {
	header  BackupHeader
	lines   *bufio.Reader
	content hash.Hash
}

func openBackup(from io.Reader) (r backupReader, err error) {
	plain, err := gzip.NewReader(from)
	if err != nil {
		return r, errNotABackup
	}
	r.lines = bufio.NewReaderSize(plain, maxHeaderBytes)
	r.content = sha256.New()
	first, err := r.lines.ReadSlice('\n')
	if err != nil || json.Unmarshal(first, &r.header) != nil || r.header.Name != backupName {
		return r, errNotABackup
	}
	r.content.Write(first)
	return r, nil
}

// readBackup calls visit for each line. The signature comes last, so the lines can be trusted only if readBackup
// returns no error.
func readBackup(from io.Reader, box *secret.Box, visit func(backupLine) error) (BackupHeader, error) {
	r, err := openBackup(from)
	switch {
	case err != nil:
		return r.header, err
	case r.header.Format != backupFormat:
		return r.header, fmt.Errorf("the backup's format is version %d, and this Handoff reads %d: upgrade Handoff",
			r.header.Format, backupFormat)
	case r.header.KeyCheck != keyCheck(box):
		return r.header, fault.Permanent(
			"Set HANDOFF_SECRET_KEY to that key, or put its secret.key in the data directory.",
			"the backup was made with another secret key",
		)
	}
	for {
		line, err := r.next(box)
		if errors.Is(err, io.EOF) {
			return r.header, nil
		}
		if err != nil {
			return r.header, fmt.Errorf("the backup is damaged or cut short: %w", err)
		}
		if err := visit(line); err != nil {
			return r.header, err
		}
	}
}

// next returns the next line. It returns io.EOF only after a valid signature.
func (r backupReader) next(box *secret.Box) (line backupLine, err error) {
	text, err := r.lines.ReadBytes('\n')
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return line, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&line) != nil {
		return line, errors.New("a line is not JSON")
	}
	if line.Signature == "" {
		r.content.Write(text)
		return line, nil
	}
	if !hmac.Equal([]byte(line.Signature), []byte(signatureOf(box, r.content))) {
		return line, errors.New("its signature does not fit")
	}
	_, err = r.lines.ReadByte()
	if err == nil {
		err = errors.New("it goes on after its signature")
	}
	return line, err
}
