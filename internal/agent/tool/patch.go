package tool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// patcher works out every change of one patch before it makes any.
type patcher struct {
	tools *Local
	steps []patchStep
	// named holds the absolute path of each file so far.
	named map[string]bool
	open  []*os.File
}

// patchStep is one change, and the words that report it.
type patchStep struct {
	report string
	do     func() error
}

func (l *Local) applyPatch(in invocation) (string, error) {
	files, err := decodePatch(in)
	if err != nil {
		return "", err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	p := patcher{tools: l, named: map[string]bool{}}
	defer p.close()
	for i, f := range files {
		// Models replace a file by deleting it and adding it again.
		if f.kind == deleteFile && i+1 < len(files) && files[i+1].kind == addFile && files[i+1].path == f.path {
			continue
		}
		if err := p.plan(f); err != nil {
			return "", fmt.Errorf("no file was changed: %w", err)
		}
	}
	var done []string
	for _, step := range p.steps {
		if err := step.do(); err != nil {
			return "", fmt.Errorf("the patch stopped after these changes %q: %w", done, err)
		}
		done = append(done, step.report)
	}
	return strings.Join(done, "\n"), nil
}

func (p *patcher) close() {
	for _, file := range p.open {
		file.Close()
	}
}

func (p *patcher) then(verb string, at location, do func() error) {
	p.steps = append(p.steps, patchStep{report: verb + " " + at.name + ".", do: do})
}

func (p *patcher) locate(path string) (location, error) {
	at, err := p.tools.locateForWriting(path)
	if err != nil {
		return at, err
	}
	if p.named[at.absolute()] {
		return at, fmt.Errorf("the patch names %s twice; put all of its hunks under one heading", at.name)
	}
	p.named[at.absolute()] = true
	return at, nil
}

func (p *patcher) openText(at location) (*textFile, error) {
	f, err := at.openText()
	if err == nil {
		p.open = append(p.open, f.file)
	}
	return f, err
}

func (p *patcher) plan(f *filePatch) error {
	at, err := p.locate(f.path)
	if err != nil {
		return err
	}
	// locate follows links, so it would be the link's target that went.
	_, err = os.Readlink(Absolute(p.tools.opts.Root, f.path))
	isLink := err == nil
	if isLink && (f.kind == deleteFile || f.moveTo != "") {
		return fmt.Errorf("%s is a symlink; delete or move it with bash", f.path)
	}
	switch f.kind {
	case addFile:
		return p.planAdd(at, linesText(f.hunks[0].after))
	case deleteFile:
		return p.planDelete(at)
	}
	if err := p.planUpdate(at, f); err != nil || f.moveTo == "" || f.moveTo == f.path {
		return err
	}
	return p.planMove(at, f.moveTo)
}

func (p *patcher) planAdd(at location, text string) error {
	if !at.exists() {
		p.then("Created", at, func() error { return p.tools.writeNew(at, text) })
		return nil
	}
	f, err := p.openText(at)
	if err != nil {
		return err
	}
	content, err := p.tools.replacementOf(f, text)
	p.then("Replaced", at, func() error { return p.tools.save(f, content) })
	return err
}

func (p *patcher) planDelete(at location) error {
	file, info, err := at.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	file.Close()
	if info.IsDir() {
		return fmt.Errorf("%s is a directory; delete it with bash", at.name)
	}
	p.then("Deleted", at, func() error { return at.inRoot(func(root *os.Root) error { return root.Remove(at.rel) }) })
	return nil
}

func (p *patcher) planUpdate(at location, patch *filePatch) error {
	f, err := p.openText(at)
	if err != nil {
		return err
	}
	content, err := applyHunks(f.content, patch.hunks)
	switch {
	case err != nil:
		return fmt.Errorf("%s, %w", at.name, err)
	case content != f.content:
		p.then("Edited", at, func() error { return p.tools.save(f, content) })
	case patch.moveTo == "":
		return fmt.Errorf("the hunks for %s change nothing", at.name)
	}
	return nil
}

func (p *patcher) planMove(from location, path string) error {
	to, err := p.locate(path)
	switch {
	case err != nil:
		return err
	case to.exists():
		return fmt.Errorf("%s already exists, so %s cannot move there", to.name, from.name)
	case to.dir != from.dir:
		return errors.New("a patch cannot move a file into or out of the working directory; use bash")
	}
	p.then("Moved "+from.name+" to", to, func() error {
		return to.inRoot(func(root *os.Root) error {
			if err := root.MkdirAll(filepath.Dir(to.rel), 0o777); err != nil {
				return err
			}
			return root.Rename(from.rel, to.rel)
		})
	})
	return nil
}

// inRoot runs an operation that, like open, cannot leave the location's directory.
func (p location) inRoot(operate func(*os.Root) error) error {
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := operate(root); err != nil {
		return p.explain(err)
	}
	return nil
}
