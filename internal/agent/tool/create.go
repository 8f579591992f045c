package tool

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

func (l *Local) create(in invocation) (string, error) {
	var args struct {
		Path string  `json:"path"`
		Text *string `json:"file_text"`
	}
	if err := in.decode(&args); err != nil {
		return "", err
	}
	if args.Text == nil {
		return "", missing("file_text")
	}
	if strings.HasSuffix(args.Path, "/") {
		return "", errors.New("path must name a file; its directories are made with it")
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	p, err := l.locateForWriting(args.Path)
	if err != nil {
		return "", err
	}
	file, _, err := p.open(os.O_WRONLY | os.O_CREATE | os.O_EXCL)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(*args.Text)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", p.explain(err)
	}
	return fmt.Sprintf("Created %s.", p.name), nil
}
