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
	if !p.exists() {
		return fmt.Sprintf("Created %s.", p.name), l.writeNew(p, *args.Text)
	}
	f, err := p.openText()
	if err != nil {
		return "", err
	}
	defer f.file.Close()
	content, err := l.replacementOf(f, *args.Text)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Replaced %s.", p.name), l.save(f, content)
}

func (p location) exists() bool {
	_, err := os.Lstat(p.absolute())
	return err == nil
}

func (l *Local) writeNew(p location, text string) error {
	file, _, err := p.open(os.O_WRONLY | os.O_CREATE | os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	l.seen.addAll(p, file)
	if err := errors.Join(err, file.Close()); err != nil {
		return p.explain(err)
	}
	return nil
}

// replacementOf returns the content that gives a file a whole new text. It refuses a file that the model has not seen
// whole as it is now, since the model would not know what it destroys.
func (l *Local) replacementOf(f *textFile, text string) (string, error) {
	if err := l.seen.requireAll(f.location, f.info); err != nil {
		return "", err
	}
	content, err := newDocument(f.content).rewrite(text)
	if err != nil {
		return "", fmt.Errorf("%s was not changed: %w", f.name, err)
	}
	return content, nil
}
