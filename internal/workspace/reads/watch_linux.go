package reads

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Opening a file counts, because a copy by reflink and a mapping read nothing.
const watchedEvents = unix.IN_OPEN | unix.IN_ACCESS | unix.IN_MOVED_FROM | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW

type watcher struct {
	root string
	// dirs has each directory by its watch descriptor. used has each file that was there at the start.
	dirs       map[int]string
	used       map[string]bool
	listed     map[string]bool
	lostEvents bool
}

// Watch records the use of the files that are now below root, outside .git, until stop is called. Nothing may write
// there before Watch returns.
func Watch(root string) (stop func() Set, _ error) {
	w := &watcher{root: root, dirs: map[int]string{}, used: map[string]bool{}, listed: map[string]bool{}}
	dirs, err := w.scan()
	if err != nil {
		return nil, fmt.Errorf("listing the files to watch: %w", err)
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("starting inotify: %w", err)
	}
	queue := os.NewFile(uintptr(fd), "inotify")
	for _, dir := range dirs {
		descriptor, err := unix.InotifyAddWatch(fd, filepath.Join(root, dir), watchedEvents)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("watching %d directories: %w", len(dirs), err), queue.Close())
		}
		w.dirs[descriptor] = dir
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.readUntil(os.ErrDeadlineExceeded, queue.Read)
	}()
	return func() Set {
		defer queue.Close()
		_ = queue.SetReadDeadline(time.Now()) // It fails only on a closed file.
		<-done
		w.readUntil(unix.EAGAIN, func(buffer []byte) (int, error) { return unix.Read(fd, buffer) })
		return w.result()
	}, nil
}

// scan fills w.used, and returns the directories to watch.
func (w *watcher) scan() (dirs []string, _ error) {
	err := filepath.WalkDir(w.root, func(full string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(w.root, full)
		switch {
		case entry.Name() == ".git":
			w.used[path.Dir(name)] = true
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			dirs = append(dirs, name)
		default:
			w.used[name] = !entry.Type().IsRegular()
		}
		return nil
	})
	delete(w.used, ".")
	return dirs, err
}

// readUntil records events until read fails, as it should with the error end.
func (w *watcher) readUntil(end error, read func([]byte) (int, error)) {
	buffer := make([]byte, 256<<10)
	for {
		size, err := read(buffer)
		if err != nil {
			w.lostEvents = w.lostEvents || !errors.Is(err, end)
			return
		}
		for events := buffer[:size]; len(events) > 0; {
			descriptor := int32(binary.NativeEndian.Uint32(events))
			mask := binary.NativeEndian.Uint32(events[4:])
			length := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			name := strings.TrimRight(string(events[unix.SizeofInotifyEvent:length]), "\x00")
			w.record(path.Join(w.dirs[int(descriptor)], name), mask)
			events = events[length:]
		}
	}
}

func (w *watcher) record(name string, mask uint32) {
	_, wasThere := w.used[name]
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		w.lostEvents = true
	case mask&unix.IN_ISDIR != 0 && mask&unix.IN_ACCESS != 0:
		w.listed[name] = true
	case wasThere:
		w.used[name] = true
	}
}

func (w *watcher) result() Set {
	if w.lostEvents {
		return Set{}
	}
	set := Set{IsComplete: true, Listed: slices.Sorted(maps.Keys(w.listed))}
	for name, isUsed := range w.used {
		// A file gets no event when it gains a hard link, or moves away with its directory.
		var stat unix.Stat_t
		if isUsed || unix.Lstat(filepath.Join(w.root, name), &stat) != nil || stat.Nlink > 1 {
			set.Files = append(set.Files, name)
		}
	}
	slices.Sort(set.Files)
	return set
}
