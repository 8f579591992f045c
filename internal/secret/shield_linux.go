package secret

import "golang.org/x/sys/unix"

// Shield keeps this user's other processes from tracing this one, or reading its environment and pipes through /proc.
func Shield() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
