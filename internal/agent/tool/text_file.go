package tool

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const maxEditBytes = 16 << 20

// textFile is an existing file that is open to be changed.
type textFile struct {
	location
	file    *os.File
	info    fs.FileInfo
	content string
}

// openText opens and reads a file. The caller must close it.
func (p location) openText() (_ *textFile, err error) {
	file, info, err := p.open(os.O_RDWR)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	if info.Size() > maxEditBytes {
		return nil, fmt.Errorf("%s is over %d MB; change it with bash", p.name, maxEditBytes>>20)
	}
	content, err := io.ReadAll(io.LimitReader(file, 2*maxEditBytes))
	if err != nil {
		return nil, p.explain(err)
	}
	if err := p.requireText(content, info.Size()); err != nil {
		return nil, err
	}
	return &textFile{location: p, file: file, info: info, content: string(content)}, nil
}

// save writes a file in place, which keeps its mode, owner and links.
func (l *Local) save(f *textFile, content string) error {
	if err := overwrite(f.file, content); err != nil {
		return f.explain(errors.Join(err, overwrite(f.file, f.content)))
	}
	if l.seen.requireAll(f.location, f.info) == nil {
		l.seen.addAll(f.location, f.file)
	}
	return nil
}

func overwrite(file *os.File, content string) error {
	if _, err := file.WriteAt([]byte(content), 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(content)))
}

func (p location) absolute() string { return filepath.Join(p.dir, p.rel) }
