package tool

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	searchTimeout  = time.Minute
	maxSearchBytes = 4 << 20
)

var errNoRipgrep = errors.New("grep and glob need ripgrep (rg), which is not installed; search with bash instead, " +
	"or install it with `apt-get install ripgrep`, `dnf install ripgrep` or `brew install ripgrep`")

// newSearch resolves and checks the paths to search. ripgrep follows no symlinks below those paths.
func (l *Local) newSearch(in invocation, scope searchScope) (search, error) {
	if scope.Pattern == "" {
		return search{}, missing("pattern")
	}
	paths := scope.paths()
	hidden := l.hide(in.hidden)
	for i, path := range paths {
		p, err := l.locate(path)
		if err != nil {
			return search{}, err
		}
		if hidden.covers(p.name) {
			return search{}, fmt.Errorf("%s may not be searched; leave it out of paths", path)
		}
		file, _, err := p.open(os.O_RDONLY)
		if err != nil {
			return search{}, err
		}
		file.Close()
		paths[i] = p.name
		if p.name == "-" { // ripgrep would read standard input.
			paths[i] = "./-"
		}
	}
	slices.Sort(paths)
	return search{targets: slices.Compact(paths), hidden: hidden, fileFlags: hidden.flags()}, nil
}

// search describes one run of ripgrep.
type search struct {
	// fileFlags are the flags that select files, and flags are all the others.
	flags, fileFlags, targets []string
	hidden                    hiddenPaths
	mayMatch                  requirement
	// keep filters the results by file. It may be nil.
	keep func(file string) bool
	// limit is the most lines to show.
	limit int
	// headed prints each file's name once, as a heading, which saves space in a search with context lines.
	headed bool
}

// search returns ripgrep's lines in order of path, or "" if there are none.
func (l *Local) search(ctx context.Context, s search) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	// ripgrep sorts on one thread only, so its lines are sorted here unless there are too many to hold.
	narrowed := s
	narrowed.targets = l.narrow(ctx, s)
	lines, whole, err := l.ripgrep(ctx, narrowed, maxSearchBytes)
	if err == nil && !whole {
		s.flags = append(s.flags, "--sort=path")
		lines, _, err = l.ripgrep(ctx, s, 2*pageBytes)
	}
	if err != nil {
		return "", err
	}
	slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(pathOf(a), pathOf(b)) })
	if s.headed {
		underHeadings(lines)
	}
	text, shown := listing(lines, s.limit)
	text = strings.ReplaceAll(text, "\x00", ":")
	if !whole {
		text += fmt.Sprintf("\n[First %d of very many lines. Narrow the search.]", shown)
	} else if shown < len(lines) {
		text += fmt.Sprintf("\n[First %d of %d lines. Narrow the search.]", shown, len(lines))
	}
	return text, nil
}

func underHeadings(lines []string) {
	previous := ""
	for i, line := range lines {
		path, rest, found := strings.Cut(line, "\x00")
		if found && path == previous {
			lines[i] = rest
		} else if found {
			lines[i] = path + "\n" + rest
		}
		previous = path
	}
}

func (s search) shows(file string) bool {
	return (s.keep == nil || s.keep(file)) && !s.hidden.covers(file)
}

// pathOf returns the path in a line of ripgrep's output. With --null, a NUL separates it from what follows.
func pathOf(line string) string {
	path, _, _ := strings.Cut(line, "\x00")
	return path
}

func (l *Local) ripgrepCommand(ctx context.Context, flags, targets []string) *exec.Cmd {
	common := []string{
		"--no-config",
		"--no-messages",
		"--no-require-git",
		"--no-mmap",
		"--color=never",
		"--hidden",
		"--glob=!.git",
		"--",
	}
	cmd := exec.CommandContext(ctx, "rg", slices.Concat(flags, common, targets)...)
	cmd.Dir = l.opts.Root
	cmd.Env = l.environment()
	return cmd
}

// ripgrep collects lines until they exceed maxBytes, and reports whether it got them all.
func (l *Local) ripgrep(ctx context.Context, s search, maxBytes int) (lines []string, whole bool, err error) {
	cmd := l.ripgrepCommand(ctx, slices.Concat(s.fileFlags, s.flags), s.targets)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if errors.Is(err, exec.ErrNotFound) {
		return nil, false, errNoRipgrep
	}
	if err != nil {
		return nil, false, fmt.Errorf("starting ripgrep: %w; search with bash instead", err)
	}
	scanner := bufio.NewScanner(stdout)
	size := 0
	for size <= maxBytes && scanner.Scan() {
		if line := strings.TrimPrefix(scanner.Text(), "./"); s.shows(pathOf(line)) {
			lines = append(lines, line)
			size += len(line)
		}
	}
	whole = size <= maxBytes && scanner.Err() == nil
	if !whole {
		_ = cmd.Process.Kill() // It may have just ended.
	}
	err = cmd.Wait()
	hasComplaint := complaint.Len() > 0 && !strings.Contains(complaint.String(), "No files were searched")
	switch {
	case ctx.Err() != nil:
		return nil, false, errors.New("the search took too long; narrow it with paths")
	case err != nil && len(lines) == 0 && hasComplaint:
		return nil, false, errors.New(strings.TrimSpace(complaint.String()))
	}
	return lines, whole, nil
}
