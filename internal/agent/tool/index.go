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
	// With fewer files an index saves less than it costs, and with more, or more text, it takes too much memory.
	minIndexedFiles, maxIndexedFiles = 2000, 200_000
	maxIndexedBytes                  = 256 << 20
	// A larger file is always searched.
	maxIndexedFileBytes = 512 << 10
	// maxCandidateBytes keeps the names within what a command line takes.
	maxCandidateBytes = 128 << 10
)

// index spares ripgrep from opening the files that cannot match. It is never behind: each search lists
// the files anew, and reads those whose stamps changed.
type index struct {
	mu    sync.Mutex
	files map[stamp]trigrams
	// unsuited holds the listings, by their flags, that were too short or too long.
	unsuited map[string]bool
}

// sifting is one search's pass over the files.
type sifting struct {
	known map[stamp]trigrams
	meets requirement
	root  int
	// settled is the time before which a file must have last changed for its stamp to be trusted.
	settled int64

	textBytes, candidateBytes atomic.Int64

	mu         sync.Mutex
	learned    [][]indexed
	candidates []string
}

// narrow returns what ripgrep must search for the same answer as from the search's own targets.
func (l *Local) narrow(ctx context.Context, s search) []string {
	if s.meets == nil || !slices.Equal(s.targets, []string{"."}) {
		return s.targets
	}
	x := &l.index
	listing := strings.Join(s.choosing, "\x00")
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.files == nil || len(x.files) > maxIndexedFiles { // Old versions add up.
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
	pass := &sifting{known: x.files, meets: s.meets, root: int(root.Fd()), settled: l.now().Add(-clockTick).UnixNano()}
	count, whole := l.sift(ctx, s, pass)
	x.unsuited[listing] = whole && count < minIndexedFiles || pass.tooLarge(count)
	if !x.unsuited[listing] {
		for _, files := range pass.learned {
			for _, file := range files {
				x.files[file.stamp] = file.holds
			}
		}
	}
	if !whole || pass.tooCommon() {
		return s.targets
	}
	return append(pass.candidates, os.DevNull) // With no file to search, a faulty pattern must still be reported.
}

func (p *sifting) tooCommon() bool { return p.candidateBytes.Load() > maxCandidateBytes }

func (p *sifting) tooLarge(files int) bool {
	return files > maxIndexedFiles || p.textBytes.Load() > maxIndexedBytes
}

// sift checks the files while ripgrep lists them, and stops as soon as that cannot pay.
func (l *Local) sift(ctx context.Context, s search, pass *sifting) (count int, whole bool) {
	threads := fmt.Sprint("--threads=", max(1, runtime.NumCPU()/2)) // The other cores check.
	cmd := l.ripgrepCommand(ctx, slices.Concat(s.choosing, []string{"--files", "--null", threads}), s.targets)
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return 0, false
	}
	batches := make(chan string, 64)
	var checkers sync.WaitGroup
	for range runtime.NumCPU() {
		checkers.Go(func() { pass.check(ctx, batches, s.shows) })
	}
	names := bufio.NewScanner(stdout)
	names.Buffer(make([]byte, 16<<10), bufio.MaxScanTokenSize)
	names.Split(wholeNames)
	for whole = true; whole && names.Scan(); whole = !pass.tooCommon() && !pass.tooLarge(count) {
		count += bytes.Count(names.Bytes(), []byte{0})
		batches <- names.Text()
	}
	whole = whole && names.Err() == nil
	if !whole {
		_ = cmd.Process.Kill() // It may have just ended.
	}
	close(batches)
	checkers.Wait()
	_ = cmd.Wait() // A folder that cannot be read fails it, and cannot be searched either.
	return count, whole && cmd.ProcessState.Exited() && count > 0 && ctx.Err() == nil
}

// wholeNames splits off all the names that have arrived in full.
func wholeNames(data []byte, _ bool) (int, []byte, error) {
	if end := bytes.LastIndexByte(data, 0) + 1; end > 0 {
		return end, data[:end], nil
	}
	return 0, nil, nil
}

func (p *sifting) check(ctx context.Context, batches <-chan string, shows func(string) bool) {
	var candidates []string
	var buffer []byte
	var learned [][]indexed
	for batch := range batches {
		var read []indexed
		var textBytes int64
		for listed := range strings.SplitSeq(batch[:len(batch)-1], "\x00") {
			name := strings.TrimPrefix(listed, "./")
			if !shows(name) || p.tooCommon() || ctx.Err() != nil {
				continue
			}
			var holds trigrams
			var stat unix.Stat_t
			if len(p.known) > 0 && unix.Fstatat(p.root, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
				holds = p.known[stampOf(name, &stat)]
			}
			if holds == nil {
				holds = readTrigrams(p.root, name, &stat, &buffer)
				if stat.Ctim.Nano() < p.settled {
					read = append(read, indexed{stampOf(name, &stat), holds})
				}
			}
			if len(holds) > 1 {
				textBytes += stat.Size
			}
			if p.meets(holds) {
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
