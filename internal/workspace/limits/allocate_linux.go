package limits

import (
	"os"
	"syscall"
)

// allocate makes a file that takes up space, without writing to it.
func allocate(path string, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return syscall.Fallocate(int(file.Fd()), 0, 0, size)
}
