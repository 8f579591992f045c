package limits

import (
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// disk is the filesystem that holds the workspaces, and often the database too.
type disk struct {
	dir        string
	device     uint64
	size, free int64
	// consumed adds up every fall in free space. No task can have grown by more than it has.
	consumed int64
	// floor is the free space below which a writer is ended. It is the reserve, unless a command has got past that.
	floor int64
	// hasBallast means that the ballast file exists. Deleting it makes room for the database on a full disk.
	hasBallast bool
	// nextSurvey is when a task may next be measured though nothing suggests that it has grown.
	nextSurvey time.Time
}

func newDisk(dir string) *disk {
	d := &disk{dir: dir, device: deviceOf(dir)}
	d.update()
	return d
}

// reserveOf returns how much of a disk tasks must leave free.
func reserveOf(size int64) int64 { return min(size/8, 1<<30) }

// grace is what a task may still write when it is past a limit, so that its turn can be saved.
func (d *disk) grace() int64 { return min(d.size/128, 8*mebibyte) }

func (d *disk) ballast() (path string, size int64) {
	return filepath.Join(d.dir, "reserve"), min(d.size/16, 64*mebibyte)
}

func (d *disk) update() {
	size, free := diskSpace(d.dir)
	d.consumed += max(0, d.free-free)
	d.size = size
	d.free = free
	d.floor = min(reserveOf(size), max(d.floor, free-d.grace()))
	if path, bytes := d.ballast(); !d.hasBallast && free > reserveOf(size)+bytes {
		d.hasBallast = true
		_ = allocate(path, bytes) // Where space cannot be set aside, the reserve rests on watching alone.
	}
}

// room is how much may be written before the floor is reached.
func (d *disk) room() int64 { return d.free - d.floor }

// relieve follows a command that got into the reserve. Its files remain, and others must still be able to work.
func (d *disk) relieve() {
	if path, bytes := d.ballast(); d.free < bytes {
		_ = os.Remove(path)
		d.hasBallast = false
	}
	d.floor = 0
	d.update()
}

// diskSpace describes the disk that holds a directory, or that will hold it.
func diskSpace(dir string) (size, free int64) {
	var fs syscall.Statfs_t
	for syscall.Statfs(dir, &fs) != nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return bytesOf(&fs, fs.Blocks), bytesOf(&fs, fs.Bavail)
}

func bytesOf(fs *syscall.Statfs_t, blocks uint64) int64 { return int64(blocks * uint64(fs.Bsize)) }

func deviceOf(path string) uint64 {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat)
	return uint64(stat.Dev) //nolint:unconvert // Its type differs between systems.
}
