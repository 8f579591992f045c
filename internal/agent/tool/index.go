package tool

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// The index is used only within these limits. With fewer files it costs more time than it saves. With more files,
	// or more text, it takes too much memory.
	minIndexedFiles, maxIndexedFiles = 2000, 200_000
	maxIndexedBytes                  = 256 << 20
	// A larger file is not indexed, so it is always searched.
	maxIndexedFileBytes = 512 << 10
	// maxCandidateBytes keeps the candidates' names short enough for ripgrep's command line.
	maxCandidateBytes = 128 << 10
)

// index lets grep skip the files that cannot match. It is never out of date: each search lists the files again, and
// reads those whose stamps have changed.
type index struct {
	mu    sync.Mutex
	files map[stamp]trigrams
	// unsuited records the file selections, keyed by their ripgrep flags, that are too small or too large to index.
	unsuited map[string]bool
}

// indexScan is one search's pass over the files, which finds the candidates and indexes new files.
type indexScan struct {
	known    map[stamp]trigrams
	mayMatch requirement
	root     int
	// A file is indexed only if it last changed before settled. A newer file could change again and keep its stamp.
	settled int64

	textBytes, candidateBytes atomic.Int64

	mu         sync.Mutex
	learned    [][]indexed
	candidates []string
}

// narrow returns the files that may match the search. If the index cannot help, it returns the search's own targets.
func (l *Local) narrow(ctx context.Context, s search) []string {
	if s.mayMatch == nil || !slices.Equal(s.targets, []string{"."}) {
		return s.targets
	}
	x := &l.index
	listing := strings.Join(s.fileFlags, "\x00")
	x.mu.Lock()
	defer x.mu.Unlock()
	// Old versions of files are never removed singly, so start again when there are too many.
	if x.files == nil || len(x.files) > maxIndexedFiles {
		x.files = map[stamp]trigrams{}
		x.unsuited = map[string]bool{}
	}
	if x.unsuited[listing] {
		return s.targets
	}
	root, err := os.Open(l.opts.Root)
	if err != nil {
		return s.targets
	}
	defer root.Close()
	scan := &indexScan{
		known: x.files, mayMatch: s.mayMatch, root: int(root.Fd()), settled: l.now().Add(-clockTick).UnixNano(),
	}
	count, whole := l.scanFiles(ctx, s, scan)
	x.unsuited[listing] = whole && count < minIndexedFiles || scan.tooLarge(count)
	if !x.unsuited[listing] {
		for _, files := range scan.learned {
			for _, file := range files {
				x.files[file.stamp] = file.contents
			}
		}
	}
	if !whole || scan.tooManyCandidates() {
		return s.targets
	}
	// /dev/null makes ripgrep run even with no candidates, so that it reports an invalid pattern.
	return append(scan.candidates, os.DevNull)
}

func (p *indexScan) tooManyCandidates() bool { return p.candidateBytes.Load() > maxCandidateBytes }

func (p *indexScan) tooLarge(files int) bool {
	return files > maxIndexedFiles || p.textBytes.Load() > maxIndexedBytes
}

// scanFiles checks the files while ripgrep lists them. It stops early if there are too many files or candidates. It
// returns how many files were listed, and whether the scan was complete.
func (l *Local) scanFiles(ctx context.Context, s search, scan *indexScan) (count int, whole bool) {
	threads := fmt.Sprint("--threads=", max(1, runtime.NumCPU()/2)) // The other cores check the files.
	cmd := l.ripgrepCommand(ctx, slices.Concat(s.fileFlags, []string{"--files", "--null", threads}), s.targets)
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return 0, false
	}
	batches := make(chan string, 64)
	var checkers sync.WaitGroup
	for range runtime.NumCPU() {
		checkers.Go(func() { scan.check(ctx, batches, s.shows) })
	}
	names := bufio.NewScanner(stdout)
	names.Buffer(make([]byte, 16<<10), bufio.MaxScanTokenSize)
	names.Split(wholeNames)
	whole = true
	for whole && names.Scan() {
		count += bytes.Count(names.Bytes(), []byte{0})
		batches <- names.Text()
		whole = !scan.tooManyCandidates() && !scan.tooLarge(count)
	}
	whole = whole && names.Err() == nil
	if !whole {
		_ = cmd.Process.Kill() // It may have just ended.
	}
	close(batches)
	checkers.Wait()
	_ = cmd.Wait() // ripgrep fails on an unreadable folder, which a search would skip too.
	return count, whole && cmd.ProcessState.Exited() && count > 0 && ctx.Err() == nil
}

// wholeNames is a bufio.SplitFunc that returns all the complete NUL-terminated names as one token.
func wholeNames(data []byte, _ bool) (int, []byte, error) {
	if end := bytes.LastIndexByte(data, 0) + 1; end > 0 {
		return end, data[:end], nil
	}
	return 0, nil, nil
}

// check tests batches of file names against the pattern, and reads the files that are not in the index.
func (p *indexScan) check(ctx context.Context, batches <-chan string, shows func(string) bool) {
	var candidates []string
	var buffer []byte
	var learned [][]indexed
	for batch := range batches {
		var read []indexed
		var textBytes int64
		for listed := range strings.SplitSeq(batch[:len(batch)-1], "\x00") {
			name := strings.TrimPrefix(listed, "./")
			if !shows(name) || p.tooManyCandidates() || ctx.Err() != nil {
				continue
			}
			var contents trigrams
			var stat unix.Stat_t
			if len(p.known) > 0 && unix.Fstatat(p.root, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
				contents = p.known[stampOf(name, &stat)]
			}
			if contents == nil {
				contents = readTrigrams(p.root, name, &stat, &buffer)
				if stat.Ctim.Nano() < p.settled {
					read = append(read, indexed{stampOf(name, &stat), contents})
				}
			}
			if len(contents) > 1 {
				textBytes += stat.Size
			}
			if p.mayMatch(contents) {
				candidates = append(candidates, listed)
				p.candidateBytes.Add(int64(len(listed)))
			}
		}
		p.textBytes.Add(textBytes)
		learned = append(learned, read)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.learned = append(p.learned, learned...)
	p.candidates = append(p.candidates, candidates...)
}
