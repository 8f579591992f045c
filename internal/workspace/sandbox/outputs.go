package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

func removeOutput(path string) error {
	root, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func readOutput(output io.Writer, path, limit string) error {
	maxBytes, err := strconv.ParseInt(limit, 10, 64)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("there is no such file")
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	}
	// A process that the command left behind could put a pipe there now, which must not block the executor.
	file, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(output, io.LimitReader(file, maxBytes))
	return err
}
