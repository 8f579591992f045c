package recording

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path"

	"golang.org/x/sys/unix"
)

const watched = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE |
	unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW

// watcher uses inotify to learn which paths change. If it hits one of the kernel's limits, it reports the
// whole directory as changed.
type watcher struct {
	fd      int
	folders map[uint32]string
	buffer  []byte
}

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		fd = -1
	}
	return &watcher{fd: fd, folders: map[uint32]string{}, buffer: make([]byte, 1<<16)}
}

func (w *watcher) add(full, folder string) {
	if w.fd < 0 {
		return
	}
	switch id, err := unix.InotifyAddWatch(w.fd, full, watched); {
	case err == nil:
		w.folders[uint32(id)] = folder
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.ENOMEM):
		w.close()
	}
}

// drain returns the paths that may have changed since the last call.
func (w *watcher) drain() map[string]bool {
	touched := map[string]bool{}
	lost := w.fd < 0
	for w.fd >= 0 {
		size, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			lost = lost || !errors.Is(err, unix.EAGAIN)
			break
		}
		for rest := w.buffer[:size]; len(rest) > 0; {
			id := binary.NativeEndian.Uint32(rest)
			mask := binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			if name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00"); len(name) > 0 {
				touched[path.Join(w.folders[id], string(name))] = true
			}
			rest = rest[end:]
			lost = lost || mask&unix.IN_Q_OVERFLOW != 0
		}
	}
	if lost {
		return map[string]bool{".": true}
	}
	return touched
}

func (w *watcher) close() {
	if fd := w.fd; fd >= 0 {
		w.fd = -1
		go unix.Close(fd) // Closing takes the kernel many milliseconds, and nothing needs to wait for it.
	}
}
