package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Builtin is a command that the executor carries out itself. Every checkpoint needs these, and starting a program costs
// far more than the work that they do.
type Builtin string

const (
	// ListSizes reads paths that each end in a NUL. It prints "SIZE PATH" and a NUL for each one that exists.
	ListSizes Builtin = "list-sizes"
	// ListFiles reads paths likewise, and prints "SIZE STAMP PATH" and a NUL for each file at or below them. A stamp
	// changes whenever its file does. The arguments are directories to leave out.
	ListFiles Builtin = "list-files"
	// CopyIndex copies a git index from the first argument to the second. It keeps the index's time, which git relies
	// on, and removes any lock that a killed git left on the copy.
	CopyIndex Builtin = "copy-index"
	// RemoveOutput removes the file at the first argument, if there is one. Neither it nor ReadOutput follows a link
	// out of the working directory.
	RemoveOutput Builtin = "remove-output"
	// ReadOutput prints the regular file at the first argument, up to as many bytes as the second says.
	ReadOutput Builtin = "read-output"
)

// runBuiltin reports a failure as a program would.
func runBuiltin(ctx context.Context, command Command, output io.Writer) Exit {
	buffered := bufio.NewWriterSize(output, 64<<10)
	paths := strings.FieldsFunc(string(command.Stdin), func(r rune) bool { return r == 0 })
	var err error
	switch command.Builtin {
	case ListSizes:
		listSizes(buffered, paths)
	case ListFiles:
		err = listFiles(ctx, buffered, paths, command.Args)
	case CopyIndex:
		err = copyIndex(command.Args[0], command.Args[1])
	case RemoveOutput:
		err = removeOutput(command.Args[0])
	case ReadOutput:
		err = readOutput(buffered, command.Args[0], command.Args[1])
	default:
		err = fmt.Errorf("%q is not a builtin", command.Builtin)
	}
	if err := errors.Join(err, buffered.Flush()); err != nil {
		return Exit{Code: 1, Stderr: err.Error()}
	}
	return Exit{}
}

func listSizes(output io.Writer, paths []string) {
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil {
			fmt.Fprintf(output, "%d %s\x00", info.Size(), path)
		}
	}
}

// listFiles passes over what it cannot read. It follows links to files, but not links to directories.
func listFiles(ctx context.Context, output io.Writer, roots, skipped []string) error {
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() && slices.Contains(skipped, path) {
				return fs.SkipDir
			}
			printFile(output, path)
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func printFile(output io.Writer, path string) {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
		fmt.Fprintf(output, "%d %d:%d %s\x00", stat.Size, stat.Ino, stat.Ctim.Nano(), path)
	}
}

func copyIndex(from, to string) error {
	// Without O_NONBLOCK, opening a named pipe would wait for ever.
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file", from)
	}
	if err := errors.Join(os.RemoveAll(to), os.RemoveAll(to+".lock")); err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.CopyN(target, source, info.Size())
	return errors.Join(err, target.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}
