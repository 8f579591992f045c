package sandbox

import "golang.org/x/sys/unix"

// shield keeps the agent's commands from tracing the executor or opening its pipes through /proc.
func shield() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
