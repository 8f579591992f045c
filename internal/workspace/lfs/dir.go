package lfs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Dir is a directory of large files, laid out as git-lfs does it, so that each can use what the other has stored.
type Dir string

// DirOf returns the large files of a git directory.
func DirOf(gitDir string) Dir { return Dir(filepath.Join(gitDir, "lfs", "objects")) }

// Path is where the file is, or would be.
func (d Dir) Path(p Pointer) string { return filepath.Join(string(d), p.OID[:2], p.OID[2:4], p.OID) }

// Has reports whether the file is there.
func (d Dir) Has(p Pointer) bool {
	info, err := os.Stat(d.Path(p))
	return err == nil && info.Size() == p.Size
}

// Open reads a file.
func (d Dir) Open(p Pointer) (io.ReadCloser, error) { return os.Open(d.Path(p)) }

// Put stores a file, unless the content does not match the pointer.
func (d Dir) Put(p Pointer, content io.Reader) error {
	_, err := d.add(io.LimitReader(content, p.Size+1), func(actual Pointer) (bool, error) {
		if actual != p {
			return false, fmt.Errorf("the large file %.12s arrived damaged", p.OID)
		}
		return true, nil
	})
	return err
}

// add hashes content, and stores it if wanted says so. A file appears whole or not at all.
func (d Dir) add(content io.Reader, wanted func(Pointer) (bool, error)) (Pointer, error) {
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return Pointer{}, err
	}
	draft, err := os.CreateTemp(string(d), "draft-")
	if err != nil {
		return Pointer{}, err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(draft, digest), content)
	if err != nil {
		return Pointer{}, err
	}
	p := Pointer{OID: fmt.Sprintf("%x", digest.Sum(nil)), Size: size}
	if keep, err := wanted(p); !keep {
		return p, err
	}
	if err := errors.Join(draft.Chmod(0o644), draft.Sync(), os.MkdirAll(filepath.Dir(d.Path(p)), 0o755)); err != nil {
		return p, err
	}
	return p, os.Rename(draft.Name(), d.Path(p))
}
